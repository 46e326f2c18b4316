{{- if .Values.etcd.enabled }}
{{- /* By way of a variable, whose value Kustomize can replace as it does an image. */}}
{{- $env := list (dict "name" "JOB_IMAGE" "value" (include "keelson.image" .)) }}
{{- $args := list "--etcd-job-image=$(JOB_IMAGE)" }}
{{- include "keelson.controller" (dict "root" . "component" "etcd" "role" "etcd-role.yaml" "args" $args "env" $env) }}
{{- end }}
