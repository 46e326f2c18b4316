{{- /*
These are templates because Helm never upgrades a chart's crds/ folder. Deleting a definition would
delete every object of its kind, and their pods.
*/}}
{{- $files := list }}
{{- if .Values.rollout.enabled }}{{ $files = append $files "crds.yaml" }}{{ end }}
{{- if .Values.etcd.enabled }}{{ $files = concat $files (list "etcd-crds.yaml" "etcd-backup-crds.yaml") }}{{ end }}
{{- if .Values.crds.install }}
{{- range $files }}
{{- $object := $.Files.Get . | fromYaml }}
{{- range $object.items | default (list $object) }}
{{- $_ := merge .metadata (dict "annotations" (include "keelson.keep" $ | fromYaml)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
