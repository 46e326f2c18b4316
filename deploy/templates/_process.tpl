{{/*
A Deployment with its account, its disruption budget and the Service of its metrics. Beside the keys
in _names.tpl, the process has `args`, perhaps `env` and `ports`, and `layers`: dicts of settings, of
which each replaces the keys of `common` and of those before it.
*/}}
{{- define "keelson.process" }}
{{- $image := .root.Values.image }}
{{- $settings := dict }}
{{- range prepend .layers .root.Values.common }}
{{- range $key, $value := . }}{{ $_ := set $settings $key $value }}{{ end }}
{{- end }}
{{- if gt (len .name) 55 }}
{{- fail (printf "the name %s has over 55 characters. Shorten that of the release or of the part" .name) }}
{{- end }}
{{- $metadata := include "keelson.metadata" (list . .name .namespace) }}
{{- $selector := include "keelson.selector" . | fromYaml }}
---
apiVersion: v1
kind: ServiceAccount
{{ $metadata }}
---
apiVersion: apps/v1
kind: Deployment
{{ $metadata }}
spec:
  replicas: {{ int $settings.replicas }}
  # A standby is ready too, so a new pod needs no lease to take an old one's place.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "keelson.labels" . | fromYaml) ($settings.podLabels | default dict) | toYaml | nindent 8 }}
      {{- with $settings.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ quote .name }}
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      {{- with $image.pullSecrets }}
      imagePullSecrets:
      {{- range . }}
      - name: {{ quote . }}
      {{- end }}
      {{- end }}
      {{- range $key := list "affinity" "nodeSelector" "priorityClassName" "tolerations" "volumes" }}
      {{- with get $settings $key }}
      {{- dict $key . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
      {{- range $settings.topologySpreadConstraints }}
      {{- merge (deepCopy .) (hasKey . "labelSelector" | ternary dict (dict "labelSelector" (dict "matchLabels" $selector))) | list | toYaml | nindent 6 }}
      {{- else }}
      {{- range list "kubernetes.io/hostname" "topology.kubernetes.io/zone" }}
      - topologyKey: {{ . }}
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            {{- toYaml $selector | nindent 12 }}
      {{- end }}
      {{- end }}
      containers:
      - name: keelson
        image: {{ include "keelson.image" .root | quote }}
        imagePullPolicy: {{ $image.pullPolicy }}
        args:
        {{- concat .args (list "--address=:8080") ($settings.extraArgs | default list) | toYaml | nindent 8 }}
        {{- with concat (.env | default list) ($settings.env | default list) }}
        env:
        {{- toYaml . | nindent 8 }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: 8080}
        {{- range $name, $port := .ports }}
        - {name: {{ $name }}, containerPort: {{ $port }}}
        {{- end }}
        startupProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 1
          timeoutSeconds: 5
          failureThreshold: 120
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 10
          timeoutSeconds: 5
          failureThreshold: 6
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          {{- toYaml ($settings.resources | default dict) | nindent 10 }}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
        {{- with $settings.volumeMounts }}
        volumeMounts:
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ $metadata }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- toYaml $selector | nindent 6 }}
---
apiVersion: v1
kind: Service
{{ include "keelson.metadata" (list . (print .name "-metrics") .namespace) }}
spec:
  clusterIP: None
  # The metrics of a pod that isn't ready say why.
  publishNotReadyAddresses: true
  selector:
    {{- toYaml $selector | nindent 4 }}
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
{{- end }}
