# Written by scripts/manifests. docs/deploy.md says what to apply first.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "keelson-etcd"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-etcd
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "keelson-etcd"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "keelson:keelson-etcd"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
rules:
- apiGroups: ["etcd.tkestack.io"]
  resources: ["etcdclusters"]
  verbs: ["get", "list", "watch", "patch"]
- apiGroups: ["etcd.tkestack.io"]
  resources: ["etcdclusters/status", "etcdclusters/finalizers"]
  verbs: ["update"]
- apiGroups: ["keelson.dev"]
  resources: ["etcdbackups"]
  verbs: ["get", "list", "watch", "create", "update", "delete"]
- apiGroups: ["keelson.dev"]
  resources: ["etcdrestores"]
  verbs: ["get", "list", "watch", "update"]
- apiGroups: ["keelson.dev"]
  resources: ["etcdbackupschedules"]
  verbs: ["get", "list", "watch"]
- apiGroups: ["keelson.dev"]
  resources: ["etcdbackups/status", "etcdbackupschedules/status", "etcdrestores/status", "etcdbackups/finalizers", "etcdrestores/finalizers"]
  verbs: ["update"]
- apiGroups: [""]
  resources: ["pods", "persistentvolumeclaims"]
  verbs: ["get", "list", "watch", "create", "patch", "delete"]
- apiGroups: [""]
  resources: ["services"]
  verbs: ["get", "list", "watch", "create", "patch"]
- apiGroups: [""]
  resources: ["secrets"]
  verbs: ["get", "create", "update", "delete"]
- apiGroups: [""]
  resources: ["events"]
  verbs: ["create", "patch"]
- apiGroups: ["batch"]
  resources: ["jobs"]
  verbs: ["get", "list", "watch", "create", "delete"]
- apiGroups: ["policy"]
  resources: ["poddisruptionbudgets"]
  verbs: ["get", "list", "watch", "create", "patch"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "keelson:keelson-etcd"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "keelson:keelson-etcd"}
subjects:
- {kind: ServiceAccount, namespace: "keelson", name: "keelson-etcd"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "keelson:keelson-etcd:lease"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
rules:
- apiGroups: ["coordination.k8s.io"]
  resources: ["leases"]
  verbs: ["create"]
- apiGroups: ["coordination.k8s.io"]
  resourceNames: ["keelson-etcd"]
  resources: ["leases"]
  verbs: ["get", "update"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "keelson:keelson-etcd:lease"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "keelson:keelson-etcd:lease"}
subjects:
- {kind: ServiceAccount, namespace: "keelson", name: "keelson-etcd"}
---
apiVersion: v1
kind: Service
metadata:
  name: "keelson-etcd-metrics"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
spec:
  clusterIP: None
  # The metrics of a pod that isn't ready say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: keelson
    app.kubernetes.io/name: keelson
    keelson.dev/deployment: keelson-etcd
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "keelson-etcd"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-etcd"
    app.kubernetes.io/component: etcd
spec:
  replicas: 2
  # A standby is ready too, so a new pod needs no lease to take an old one's place.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-etcd
  template:
    metadata:
      labels:
        app.kubernetes.io/component: etcd
        app.kubernetes.io/instance: keelson
        app.kubernetes.io/name: keelson
        keelson.dev/deployment: keelson-etcd
    spec:
      serviceAccountName: "keelson-etcd"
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
            keelson.dev/deployment: keelson-etcd
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: keelson
            app.kubernetes.io/name: keelson
            keelson.dev/deployment: keelson-etcd
      containers:
      - name: keelson
        image: "keelson:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --controllers=etcd
        - --lease=keelson/keelson-etcd
        - --etcd-job-image=$(JOB_IMAGE)
        - --address=:8080
        env:
        - name: JOB_IMAGE
          value: keelson:0.1.0
        ports:
        - {name: metrics, containerPort: 8080}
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
            cpu: "1"
            memory: 256Mi
          requests:
            cpu: 50m
            memory: 64Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
