# Written by scripts/manifests. docs/deploy.md says what to apply first.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "keelson-sync"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-sync"
    app.kubernetes.io/component: sync
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-sync
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "keelson-sync"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-sync"
    app.kubernetes.io/component: sync
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: "keelson:keelson-sync"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-sync"
    app.kubernetes.io/component: sync
rules:
- apiGroups: [""]
  resources: ["configmaps", "events", "namespaces", "nodes", "pods", "replicationcontrollers", "services"]
  verbs: ["list", "watch"]
- apiGroups: ["apps"]
  resources: ["daemonsets", "deployments", "replicasets", "statefulsets"]
  verbs: ["list", "watch"]
- apiGroups: ["batch"]
  resources: ["cronjobs", "jobs"]
  verbs: ["list", "watch"]
- apiGroups: ["discovery.k8s.io"]
  resources: ["endpointslices"]
  verbs: ["list", "watch"]
- apiGroups: ["networking.k8s.io"]
  resources: ["ingresses"]
  verbs: ["list", "watch"]
- apiGroups: ["networking.k8s.io"]
  resources: ["servicecidrs"]
  verbs: ["list"]
- apiGroups: [""]
  resourceNames: ["kube-system"]
  resources: ["namespaces"]
  verbs: ["get"]
- apiGroups: ["apiextensions.k8s.io"]
  resources: ["customresourcedefinitions"]
  verbs: ["get"]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: "keelson:keelson-sync"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-sync"
    app.kubernetes.io/component: sync
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "keelson:keelson-sync"}
subjects:
- {kind: ServiceAccount, namespace: "keelson", name: "keelson-sync"}
---
apiVersion: v1
kind: Service
metadata:
  name: "keelson-sync-metrics"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-sync"
    app.kubernetes.io/component: sync
spec:
  clusterIP: None
  # The metrics of a pod that isn't ready say why.
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/instance: keelson
    app.kubernetes.io/name: keelson
    keelson.dev/deployment: keelson-sync
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "keelson-sync"
  namespace: "keelson"
  labels:
    app.kubernetes.io/name: keelson
    app.kubernetes.io/instance: "keelson"
    keelson.dev/deployment: "keelson-sync"
    app.kubernetes.io/component: sync
spec:
  replicas: 2
  # A standby is ready too, so a new pod needs no lease to take an old one's place.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      app.kubernetes.io/instance: keelson
      app.kubernetes.io/name: keelson
      keelson.dev/deployment: keelson-sync
  template:
    metadata:
      labels:
        app.kubernetes.io/component: sync
        app.kubernetes.io/instance: keelson
        app.kubernetes.io/name: keelson
        keelson.dev/deployment: keelson-sync
    spec:
      serviceAccountName: "keelson-sync"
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
            keelson.dev/deployment: keelson-sync
      - topologyKey: topology.kubernetes.io/zone
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys: [pod-template-hash]
        labelSelector:
          matchLabels:
            app.kubernetes.io/instance: keelson
            app.kubernetes.io/name: keelson
            keelson.dev/deployment: keelson-sync
      containers:
      - name: keelson
        image: "keelson:0.1.0"
        imagePullPolicy: IfNotPresent
        args:
        - sync
        - --cluster=default
        - --exclude=secrets
        - --address=:8080
        env:
        - name: KEELSON_STORE
          valueFrom:
            secretKeyRef:
              key: url
              name: keelson-sync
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
