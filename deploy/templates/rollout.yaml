{{- if .Values.rollout.enabled }}
{{- include "keelson.controller" (dict "root" . "component" "rollout" "role" "role.yaml" "args" list) }}
{{- end }}
