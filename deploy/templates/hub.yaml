{{- if .Values.hub.enabled }}
{{- $values := .Values.hub }}
{{- $args := list "edge" "hub" (print "--edge-namespace=" $values.edgeNamespace) (print "--autonomy=" $values.autonomy) }}
{{- with $values.namespaces }}{{ $args = append $args (print "--namespaces=" (join "," .)) }}{{ end }}
{{- /* `keelson edge enrol` lets the account of this name act as nodes. */}}
{{- $name := "keelson-edge-hub" }}
{{- $process := dict "root" . "component" "hub" "name" $name "namespace" $values.edgeNamespace "args" $args "ports" (dict "link" 7443) "layers" (list $values) }}
{{- $create := and $values.createNamespace (ne $values.edgeNamespace .Release.Namespace) }}
{{- /* Helm refuses a namespace that it didn't make, such as one made to hold a pull secret. */}}
{{- with and $create (lookup "v1" "Namespace" "" $values.edgeNamespace) }}
{{- $create = eq (dig "annotations" "meta.helm.sh/release-name" "" .metadata) $.Release.Name }}
{{- end }}
{{- if $create }}
---
apiVersion: v1
kind: Namespace
metadata:
  name: {{ quote $values.edgeNamespace }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
  annotations:
    # With the authority in it would go every node's identity.
    {{- include "keelson.keep" . | nindent 4 }}
{{- end }}

{{- $rules := dict }}
{{- range list "" "-cluster" "-workloads" }}
{{- $_ := set $rules . (include "keelson.role" (list $ "edge-hub-role.yaml" (print $name .)) | fromYaml).rules }}
{{- end }}
{{- include "keelson.grant" (list $process (print $name ":own") (get $rules "") $values.edgeNamespace) }}
{{- include "keelson.grant" (list $process (print $name ":cluster") (get $rules "-cluster") "") }}
{{- include "keelson.rights" (list $process (get $rules "-workloads") $values.namespaces) }}
{{- if and $values.namespaces (not (has "default" $values.namespaces)) }}
{{- /* Every pod is told of the Service default/kubernetes. */}}
{{- $services := dict "apiGroups" (list "") "resources" (list "services") "verbs" (list "list" "watch") }}
{{- $slices := dict "apiGroups" (list "discovery.k8s.io") "resources" (list "endpointslices") "verbs" (list "list" "watch") }}
{{- include "keelson.grant" (list $process $name (list $services $slices) "default") }}
{{- end }}
{{- include "keelson.process" $process }}
---
apiVersion: v1
kind: Service
{{ include "keelson.metadata" (list $process $name $values.edgeNamespace) }}
  {{- with $values.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $values.service.type }}
  {{- range $key := list "externalTrafficPolicy" "loadBalancerClass" "loadBalancerSourceRanges" }}
  {{- with get $values.service $key }}
  {{- dict $key . | toYaml | nindent 2 }}
  {{- end }}
  {{- end }}
  selector:
    {{- include "keelson.selector" $process | nindent 4 }}
  ports:
  - name: link
    port: {{ int $values.service.port }}
    targetPort: link
    {{- with $values.service.nodePort }}
    nodePort: {{ int . }}
    {{- end }}
{{- end }}
