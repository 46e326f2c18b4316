{{/*
`keelson run` for one controller, whole or in parts. Takes a dict of root, component, the file of
its role, and its own args and env.
*/}}
{{- define "keelson.controller" }}
{{- $root := .root }}
{{- $values := get $root.Values .component }}
{{- $role := include "keelson.role" (list $root .role (print "keelson-" .component)) | fromYaml }}
{{- $rules := list }}
{{- range $role.rules }}
{{- if not (has "leases" .resources) }}{{ $rules = append $rules . }}{{ end }}
{{- end }}
{{- $earlier := dict }}
{{- range $part, $own := $values.parts | default (dict "" dict) }}
{{- $namespaces := $own.namespaces | default $values.namespaces | default list }}
{{- $selector := list $values.selector $own.selector | compact | join "," }}

{{- /* Each part has a leader of its own, so two must never claim one object. */}}
{{- range $other, $claim := $earlier }}
{{- $meet := or (empty $namespaces) (empty $claim.namespaces) }}
{{- range $namespaces }}{{ $meet = or $meet (has . $claim.namespaces) }}{{ end }}
{{- if and $meet (or (empty $own.selector) (empty $claim.selector) (eq $own.selector $claim.selector)) }}
{{- fail (printf "%s.parts: %s and %s would manage the same objects. Give them different namespaces, or selectors that exclude each other" $.component $other $part) }}
{{- end }}
{{- end }}
{{- $_ := set $earlier $part (dict "namespaces" $namespaces "selector" $own.selector) }}

{{- $name := list (include "keelson.prefix" $root) $.component $part | compact | join "-" }}
{{- $args := list "run" (print "--controllers=" $.component) (printf "--lease=%s/%s" $root.Release.Namespace $name) }}
{{- with $namespaces }}{{ $args = append $args (print "--namespaces=" (join "," .)) }}{{ end }}
{{- with $selector }}{{ $args = append $args (print "--selector=" .) }}{{ end }}
{{- $process := dict "root" $root "component" $.component "name" $name "namespace" $root.Release.Namespace "args" (concat $args $.args) "env" $.env "layers" (list $values $own) }}
{{- include "keelson.rights" (list $process $rules $namespaces) }}

{{- /* Whoever may update any lease can unseat Kubernetes' own controllers. */}}
{{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
{{- $create := merge (dict "verbs" (list "create")) $leases }}
{{- $hold := merge (dict "verbs" (list "get" "update") "resourceNames" (list $name)) $leases }}
{{- include "keelson.grant" (list $process (print $name ":lease") (list $create $hold) $process.namespace) }}
{{- include "keelson.process" $process }}
{{- end }}
{{- end }}
