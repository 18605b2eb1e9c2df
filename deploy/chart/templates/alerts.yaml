{{- if .Values.alerts.enabled }}
{{- $name := include "podledger.name" . }}
{{- $alerts := .Values.alerts }}
{{- $target := printf "job=%q, namespace=%q" $name .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- with $alerts.labels }}
  labels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  groups:
    - name: {{ $name }}
      rules:
        - alert: PodledgerClusterStale
          # Every replica reports the same, so this keeps one alert for each cluster through a rollout.
          expr: max by (cluster, job, namespace) (podledger_cluster_staleness_seconds{ {{- $target -}} }) > {{ int $alerts.stalenessSeconds }}
          for: {{ $alerts.for }}
          labels:
            severity: {{ quote $alerts.severity }}
          annotations:
            summary: {{ quote "podledger's record of {{ $labels.cluster }} is {{ $value | humanizeDuration }} old" }}
            description: Read the log of that cluster's collectors. Pods that come and go while none runs are missed.
        - alert: PodledgerNotScraped
          # The alert above is silent without samples.
          expr: absent(up{ {{- $target -}} } == 1)
          for: {{ $alerts.for }}
          labels:
            severity: {{ quote $alerts.severity }}
            job: {{ $name }}
            namespace: {{ quote .Release.Namespace }}
          annotations:
            summary: Prometheus cannot read podledger's metrics
            description: The service or its database is down, or the token in the Secret {{ .Values.serviceMonitor.tokenSecret.name }} is refused.
{{- end }}
