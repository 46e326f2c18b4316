{{- $values := .Values.monitoring }}
{{- $labels := merge (include "keelson.releaseLabels" . | fromYaml) ($values.labels | default dict) }}
{{- $metadata := dict "name" (include "keelson.prefix" .) "namespace" .Release.Namespace "labels" $labels }}
{{- with $values.monitor }}
{{- $namespaces := list $.Release.Namespace }}
{{- if $.Values.hub.enabled }}{{ $namespaces = append $namespaces $.Values.hub.edgeNamespace | uniq }}{{ end }}
---
apiVersion: monitoring.coreos.com/v1
kind: {{ . }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  jobLabel: keelson.dev/deployment
  namespaceSelector:
    matchNames: {{ toJson $namespaces }}
  selector:
    matchLabels:
      {{- include "keelson.releaseLabels" $ | nindent 6 }}
  {{ eq . "PodMonitor" | ternary "podMetricsEndpoints" "endpoints" }}:
  - port: metrics
    # A metric's `namespace` is that of the workload, and not of the controller.
    honorLabels: true
{{- end }}
{{- if $values.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "monitoring/alerts.yaml" | nindent 2 }}
{{- end }}
{{- if $values.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $metadata.name }}-dashboard
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- merge (deepCopy $labels) (dict "grafana_dashboard" "1") | toYaml | nindent 4 }}
data:
  keelson.json: {{ .Files.Get "monitoring/dashboard.json" | toJson }}
{{- end }}
