{{- if .Values.sync.enabled }}
{{- $values := .Values.sync }}
{{- $cluster := required "sync.cluster is not set. Give this cluster an ID that no other in the database has, as with --set sync.cluster=prod-eu" $values.cluster }}
{{- $args := list "sync" (print "--cluster=" $cluster) }}
{{- with $values.namespace }}{{ $args = append $args (print "--namespace=" .) }}{{ end }}
{{- if not $values.secrets }}{{ $args = append $args "--exclude=secrets" }}{{ end }}

{{- $rules := list }}
{{- range (include "keelson.role" (list . "sync-role.yaml" "keelson-sync") | fromYaml).rules }}
{{- if or $values.secrets (not (has "secrets" .resources)) }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- $kinds := list }}
{{- $global := list }}
{{- range $extra := $values.extraKinds }}
{{- $rules = append $rules (dict "apiGroups" (list .apiGroup) "resources" .resources "verbs" (list "list" "watch")) }}
{{- range .resources }}{{ $kinds = append $kinds (list . $extra.apiGroup | compact | join ".") }}{{ end }}
{{- if .clusterScoped }}{{ $global = concat $global .resources }}{{ end }}
{{- end }}
{{- with $kinds }}{{ $args = append $args (print "--resources=default," (join "," .)) }}{{ end }}

{{- $url := dict "secretKeyRef" (dict "name" $values.store.secretName "key" $values.store.secretKey) }}
{{- $env := list (dict "name" "KEELSON_STORE" "valueFrom" $url) }}
{{- $process := dict "root" . "component" "sync" "name" (print (include "keelson.prefix" .) "-sync") "namespace" .Release.Namespace "args" $args "env" $env "layers" (list $values) }}
{{- include "keelson.rights" (concat (list $process $rules (list $values.namespace | compact)) $global) }}
{{- include "keelson.process" $process }}
{{- end }}
