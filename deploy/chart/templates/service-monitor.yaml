{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "podledger.name" . }}
{{- $monitor := .Values.serviceMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  {{- with $monitor.labels }}
  labels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  endpoints:
    - port: http
      path: /metrics
      interval: {{ $monitor.interval }}
      {{- with $monitor.scrapeTimeout }}
      scrapeTimeout: {{ . }}
      {{- end }}
      honorLabels: true # or a series' namespace would become the service's own
      authorization:
        type: Bearer
        credentials:
          name: {{ quote $monitor.tokenSecret.name }}
          key: {{ quote $monitor.tokenSecret.key }}
{{- end }}
