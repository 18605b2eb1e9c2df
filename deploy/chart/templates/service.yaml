{{- if .Values.service.enabled }}
{{- $name := include "podledger.name" . }}
{{- $service := .Values.service }}
{{- $tmpSize := $service.tmpSize | default (printf "%dGi" (add1 $service.workers)) }}
{{- $pod := dict "Values" .Values "part" $service "name" $name "tmpSize" $tmpSize "variable" "DATABASE_URL" "secret" $service.databaseSecret }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    app.kubernetes.io/name: {{ $name }}
spec:
  selector:
    app.kubernetes.io/name: {{ $name }}
  ports:
    - name: http
      port: 8080
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ quote .Release.Namespace }}
spec:
  replicas: {{ $service.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  template:
    metadata:
      {{- include "podledger.podMetadata" $pod | nindent 6 }}
    spec:
      automountServiceAccountToken: false
      {{- include "podledger.podSpec" $pod | nindent 6 }}
      containers:
        - name: podledger
          {{- include "podledger.container" $pod | nindent 10 }}
          args: [serve, --host, 0.0.0.0, --require-token, --workers, {{ quote $service.workers }}]
          env:
            {{- include "podledger.env" $pod | nindent 12 }}
          ports:
            - name: http
              containerPort: 8080
          {{- range $probe, $path := dict "startupProbe" "/healthz" "livenessProbe" "/healthz" "readinessProbe" "/readyz" }}
          {{- with get $service $probe }}
          {{ $probe }}:
            httpGet:
              path: {{ $path }}
              port: http
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- end }}
          resources:
            {{- toYaml $service.resources | nindent 12 }}
{{- end }}
