image:
  # Required: where you pushed the image that scripts/image builds, without a tag.
  repository: ""
  # By default, the chart's appVersion.
  tag: ""
  # sha256:..., which wins over the tag.
  digest: ""
  pullPolicy: IfNotPresent
  # Names of Secrets, in the release's namespace and in the hub's.
  pullSecrets: []

crds:
  # Install and upgrade the definitions of the enabled controllers. They are never deleted.
  install: true

# For every Deployment. A component or a part may replace any of these with its own.
common:
  replicas: 2
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # By default, replicas prefer different nodes and zones.
  topologySpreadConstraints: []
  priorityClassName: ""
  podLabels: {}
  podAnnotations: {}
  extraArgs: []
  env: []
  volumes: []
  volumeMounts: []

rollout:
  enabled: true
  # Manage only these, with rights in no others. By default, all.
  namespaces: []
  # Manage only the objects with these labels, such as tier=gold.
  selector: ""
  # A Deployment, an account and a lease for each entry, in place of one for all. An entry takes
  # namespaces, selector, resources and the keys of `common`:
  #   parts:
  #     search: {namespaces: [search]}
  #     shops: {namespaces: [shop-eu, shop-us], replicas: 3}
  parts: {}
  # 10,000 replicas take 97 MB, and a third of a core while they roll.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 512Mi}

# The etcd operator. Its settings are as for rollouts.
etcd:
  enabled: true
  namespaces: []
  selector: ""
  parts: {}
  # Snapshots pass through Jobs, and never through the operator.
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {cpu: "1", memory: 256Mi}

sync:
  enabled: false
  # Required: this cluster's ID, which no other cluster in the database may have.
  cluster: ""
  # A Secret of yours in the release's namespace, with a postgres:// or bcs+https:// URL.
  store:
    secretName: keelson-sync
    secretKey: url
  # Mirror only this namespace, with rights in no other. By default, all.
  namespace: ""
  # Mirror Secrets too. Their values are redacted, but the account can then read them.
  secrets: false
  # Kinds beside the default ones: [{apiGroup: carbon.taobao.com, resources: [shardgroups]}].
  # Those that have no namespace need `clusterScoped: true`.
  extraKinds: []
  # Copying 20,000 pods takes 51 MB, and up to 32 MB of changes wait for a slow database.
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {cpu: "2", memory: 512Mi}

hub:
  enabled: false
  # The hubs run here, and keep their authority and the enrolments here. Keep all else out of it.
  edgeNamespace: keelson-edge
  # Unless it exists. The chart never deletes it.
  createNamespace: true
  # Serve only the pods of these, with rights in no others. Edge nodes stop their other pods.
  namespaces: []
  # How long the pods of a silent node are kept from eviction: a duration, forever or 0.
  autonomy: 24h
  # Where nodes connect. A load balancer must pass TLS through.
  service:
    type: ClusterIP
    port: 7443
    annotations: {}
    loadBalancerSourceRanges: []
  # 5,000 nodes take 290 MB, and up to 512 MiB may wait for slow links.
  resources:
    requests: {cpu: 100m, memory: 320Mi}
    limits: {cpu: "2", memory: 1Gi}

# Each Deployment has a Service NAME-metrics. The first two here need the Prometheus operator.
monitoring:
  # PodMonitor or ServiceMonitor.
  monitor: ""
  # A PrometheusRule of monitoring/alerts.yaml.
  alerts: false
  # A ConfigMap of monitoring/dashboard.json, for Grafana's sidecar.
  dashboard: false
  # For all three, such as the label by which your Prometheus selects them.
  labels: {}
