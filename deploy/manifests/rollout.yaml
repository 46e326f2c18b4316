# Written by scripts/manifests. docs/deploy.md says what to apply first.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "keelson-rollout"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-rollout
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "keelson-rollout"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "keelson:keelson-rollout"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
rules:
- apiGroups: ["carbon.taobao.com"]
  resources: ["shardgroups", "carbonjobs", "servicepublishers"]
  verbs: ["get", "list", "watch", "patch"]
- apiGroups: ["carbon.taobao.com"]
  resources: ["rollingsets", "workernodes"]
  verbs: ["get", "list", "watch", "create", "update", "patch", "delete"]
- apiGroups: ["carbon.taobao.com"]
  resources: ["workernodeevictions"]
  verbs: ["list", "watch", "delete"]
- apiGroups: ["carbon.taobao.com"]
  resources: ["shardgroups/status", "rollingsets/status", "workernodes/status", "carbonjobs/status", "servicepublishers/status", "workernodeevictions/status"]
  verbs: ["patch"]
- apiGroups: ["carbon.taobao.com"]
  resources: ["shardgroups/finalizers", "rollingsets/finalizers", "workernodes/finalizers", "carbonjobs/finalizers", "servicepublishers/finalizers"]
  verbs: ["update"]
- apiGroups: [""]
  resources: ["pods"]
  verbs: ["get", "list", "watch", "create", "patch", "delete"]
- apiGroups: [""]
  resources: ["persistentvolumeclaims"]
  verbs: ["list", "watch", "create", "patch", "delete"]
- apiGroups: [""]
  resources: ["pods/status", "pods/resize"]
  verbs: ["patch"]
- apiGroups: [""]
  resources: ["services"]
  verbs: ["list", "watch"]
- apiGroups: [""]
  resources: ["nodes"]
  verbs: ["list", "watch"]
- apiGroups: [""]
  resources: ["events"]
  verbs: ["create", "patch"]
- apiGroups: ["apps"]
  resources: ["controllerrevisions"]
  verbs: ["list", "watch", "create", "delete"]
- apiGroups: ["discovery.k8s.io"]
  resources: ["endpointslices"]
  verbs: ["list", "watch", "create", "update", "delete"]
- apiGroups: ["policy"]
  resources: ["poddisruptionbudgets"]
  verbs: ["list", "watch", "create", "patch", "delete"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "keelson:keelson-rollout"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "keelson:keelson-rollout"}
subjects:
- {kind: ServiceAccount, namespace: "keelson", name: "keelson-rollout"}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: "keelson:keelson-rollout:lease"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
rules:
- apiGroups: ["coordination.k8s.io"]
  resources: ["leases"]
  verbs: ["create"]
- apiGroups: ["coordination.k8s.io"]
  resourceNames: ["keelson-rollout"]
  resources: ["leases"]
  verbs: ["get", "update"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: "keelson:keelson-rollout:lease"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "keelson:keelson-rollout:lease"}
subjects:
- {kind: ServiceAccount, namespace: "keelson", name: "keelson-rollout"}
---
apiVersion: v1
kind: Service
metadata:
  name: "keelson-rollout-metrics"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
spec:
  clusterIP: None
  # The metrics of a pod that isn't ready say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: keelson
    app.kubernetes.io/name: keelson
    keelson.dev/deployment: keelson-rollout
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "keelson-rollout"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-rollout"
    app.kubernetes.io/component: rollout
spec:
  replicas: 2
  # A standby is ready too, so a new pod needs no lease to take an old one's place.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-rollout
  template:
    metadata:
      labels:
        app.kubernetes.io/component: rollout
        app.kubernetes.io/instance: keelson
        app.kubernetes.io/name: keelson
        keelson.dev/deployment: keelson-rollout
    spec:
      serviceAccountName: "keelson-rollout"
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
            keelson.dev/deployment: keelson-rollout
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: keelson
            app.kubernetes.io/name: keelson
            keelson.dev/deployment: keelson-rollout
      containers:
      - name: keelson
        image: "keelson:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - run
        - --controllers=rollout
        - --lease=keelson/keelson-rollout
        - --address=:8080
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
            cpu: "2"
            memory: 512Mi
          requests:
            cpu: 100m
            memory: 128Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
        terminationMessagePolicy: FallbackToLogsOnError
