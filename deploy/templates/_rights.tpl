{{/* The role of that name in a file, as YAML. Takes the chart's context, the file and the name. */}}
{{- define "keelson.role" -}}
{{- $name := index . 2 }}
{{- range splitList "\n---" ((first .).Files.Get (index . 1)) }}
{{- $object := fromYaml . }}
{{- if and $object.rules (eq $object.metadata.name $name) }}{{ . }}{{ end }}
{{- end }}
{{- end }}

{{/*
A role and its binding. Takes a process, a name, the rules, and a namespace, or "" for the whole
cluster. The name gains the account's namespace, so that two releases never share a role.
*/}}
{{- define "keelson.grant" }}
{{- $process := first . }}
{{- $name := printf "%s:%s" $process.namespace (index . 1) }}
{{- $namespace := index . 3 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
{{ include "keelson.metadata" (list $process $name $namespace) }}
rules:
{{- range index . 2 }}
- apiGroups: {{ toJson .apiGroups | replace "\",\"" "\", \"" }}
  {{- range $key, $words := omit . "apiGroups" }}
  {{ $key }}: {{ toJson $words | replace "\",\"" "\", \"" }}
  {{- end }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
{{ include "keelson.metadata" (list $process $name $namespace) }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $name }}}
subjects:
- {kind: ServiceAccount, namespace: {{ quote $process.namespace }}, name: {{ quote $process.name }}}
{{- end }}

{{/*
Grants rules in the whole cluster or, if there are namespaces, in those alone. Takes a process, the
rules, the namespaces, and any resources without a namespace that are not named here.
*/}}
{{- define "keelson.rights" }}
{{- $process := first . }}
{{- $rules := index . 1 }}
{{- $namespaces := index . 2 }}
{{- $global := concat (list "customresourcedefinitions" "namespaces" "nodes" "servicecidrs") (slice . 3) }}
{{- if $namespaces }}
{{- $inside := list }}
{{- $outside := list }}
{{- range $rule := $rules }}
{{- $local := list }}
{{- $rest := list }}
{{- range .resources }}
{{- if has . $global }}{{ $rest = append $rest . }}{{ else }}{{ $local = append $local . }}{{ end }}
{{- end }}
{{- with $local }}{{ $inside = append $inside (set (deepCopy $rule) "resources" .) }}{{ end }}
{{- with $rest }}{{ $outside = append $outside (set (deepCopy $rule) "resources" .) }}{{ end }}
{{- end }}
{{- range $namespaces }}
{{- include "keelson.grant" (list $process $process.name $inside .) }}
{{- end }}
{{- $rules = $outside }}
{{- end }}
{{- with $rules }}
{{- include "keelson.grant" (list $process $process.name . "") }}
{{- end }}
{{- end }}
