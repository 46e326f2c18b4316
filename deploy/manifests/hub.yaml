# Written by scripts/manifests. docs/deploy.md says what to apply first.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "keelson-edge-hub"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-edge-hub
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "keelson-edge-hub"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "keelson-edge:keelson-edge-hub:cluster"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
rules:
- apiGroups: [""]
  resources: ["namespaces", "nodes", "persistentvolumes"]
  verbs: ["list", "watch"]
- apiGroups: ["networking.k8s.io"]
  resources: ["servicecidrs"]
  verbs: ["list", "watch"]
- apiGroups: ["node.k8s.io"]
  resources: ["runtimeclasses"]
  verbs: ["list", "watch"]
- apiGroups: ["storage.k8s.io"]
  resources: ["csidrivers", "csinodes", "volumeattachments"]
  verbs: ["list", "watch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "keelson-edge:keelson-edge-hub"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
rules:
- apiGroups: [""]
  resources: ["configmaps", "persistentvolumeclaims", "secrets", "services"]
  verbs: ["list", "watch"]
- apiGroups: [""]
  resources: ["pods"]
  verbs: ["list", "watch", "patch"]
- apiGroups: ["discovery.k8s.io"]
  resources: ["endpointslices"]
  verbs: ["list", "watch"]
- apiGroups: ["resource.k8s.io"]
  resources: ["resourceclaims"]
  verbs: ["list", "watch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "keelson-edge:keelson-edge-hub:cluster"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "keelson-edge:keelson-edge-hub:cluster"}
subjects:
- {kind: ServiceAccount, namespace: "keelson-edge", name: "keelson-edge-hub"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "keelson-edge:keelson-edge-hub"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "keelson-edge:keelson-edge-hub"}
subjects:
- {kind: ServiceAccount, namespace: "keelson-edge", name: "keelson-edge-hub"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "keelson-edge:keelson-edge-hub:own"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
rules:
- apiGroups: [""]
  resources: ["secrets"]
  verbs: ["get", "create"]
- apiGroups: [""]
  resources: ["configmaps"]
  verbs: ["get", "list", "watch", "create", "update", "delete"]
- apiGroups: ["coordination.k8s.io"]
  resources: ["leases"]
  verbs: ["get", "create", "update"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "keelson-edge:keelson-edge-hub:own"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "keelson-edge:keelson-edge-hub:own"}
subjects:
- {kind: ServiceAccount, namespace: "keelson-edge", name: "keelson-edge-hub"}
---
apiVersion: v1
kind: Service
metadata:
  name: "keelson-edge-hub-metrics"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
spec:
  clusterIP: None
  # The metrics of a pod that isn't ready say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: keelson
    app.kubernetes.io/name: keelson
    keelson.dev/deployment: keelson-edge-hub
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: v1
kind: Service
metadata:
  name: "keelson-edge-hub"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
  ports:
  - name: link
    port: 7443
    targetPort: link
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "keelson-edge-hub"
  namespace: "keelson-edge"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-edge-hub"
    app.kubernetes.io/component: hub
spec:
  replicas: 2
  # A standby is ready too, so a new pod needs no lease to take an old one's place.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-edge-hub
  template:
    metadata:
      labels:
        app.kubernetes.io/component: hub
        app.kubernetes.io/instance: keelson
        app.kubernetes.io/name: keelson
        keelson.dev/deployment: keelson-edge-hub
    spec:
      serviceAccountName: "keelson-edge-hub"
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: keelson
            app.kubernetes.io/name: keelson
            keelson.dev/deployment: keelson-edge-hub
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: keelson
            app.kubernetes.io/name: keelson
            keelson.dev/deployment: keelson-edge-hub
      containers:
      - name: keelson
        image: "keelson:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - edge
        - hub
        - --edge-namespace=keelson-edge
        - --autonomy=24h
        - --address=:8080
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: link, containerPort: 7443}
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
          limits:
            cpu: "2"
            memory: 1Gi
          requests:
            cpu: 100m
            memory: 320Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
