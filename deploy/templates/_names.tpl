{{/* What the names of a release's objects start with. */}}
{{- define "keelson.prefix" -}}
{{ .Release.Name }}{{ if not (contains "keelson" .Release.Name) }}-keelson{{ end }}
{{- end }}

{{- define "keelson.releaseLabels" -}}
app.kubernetes.io/name: keelson
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Annotations by which Helm, Argo CD and Flux never delete an object. */}}
{{- define "keelson.keep" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/sync-options: Prune=false,Delete=false
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{- define "keelson.image" -}}
{{- $image := .Values.image }}
{{- if not $image.repository }}
{{- fail "image.repository is not set. Build the image with scripts/image, push it, and add --set image.repository=REGISTRY/keelson" }}
{{- end }}
{{- if regexMatch "@|:[^/]*$" $image.repository }}
{{- fail "image.repository has a tag or a digest. Move that to image.tag or image.digest" }}
{{- end }}
{{- if $image.digest }}
{{- $image.repository }}@{{ $image.digest }}
{{- else }}
{{- $image.repository }}:{{ $image.tag | default .Chart.AppVersion }}
{{- end }}
{{- end }}

{{/*
The templates below, and those of _process.tpl and _rights.tpl, take a process: a dict of
  root       the chart's context
  component  rollout, etcd, sync or hub
  name       of its Deployment and its account
  namespace  of both
*/}}

{{- define "keelson.selector" -}}
{{ include "keelson.releaseLabels" .root }}
keelson.dev/deployment: {{ quote .name }}
{{- end }}

{{- define "keelson.labels" -}}
{{ include "keelson.selector" . }}
app.kubernetes.io/component: {{ .component }}
{{- end }}

{{/* Takes the process, the object's name and its namespace, which may be empty. */}}
{{- define "keelson.metadata" -}}
metadata:
  name: {{ quote (index . 1) }}
  {{- with index . 2 }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "keelson.labels" (first .) | nindent 4 }}
{{- end }}
