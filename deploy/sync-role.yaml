# All that `keelson sync` needs for its default kinds and for --derive. Bind it with a
# ClusterRoleBinding, and give each further kind list and watch.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-sync
rules:
- apiGroups: [""]
  resources: [configmaps, events, namespaces, nodes, pods, replicationcontrollers, services]
  verbs: [list, watch]
# This reveals their values, though the mirror stores none. To do without, pass --exclude secrets.
- apiGroups: [""]
  resources: [secrets]
  verbs: [list, watch]
- apiGroups: [apps]
  resources: [daemonsets, deployments, replicasets, statefulsets]
  verbs: [list, watch]
- apiGroups: [batch]
  resources: [cronjobs, jobs]
  verbs: [list, watch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [ingresses]
  verbs: [list, watch]
# For --derive ip-pools.
- apiGroups: [networking.k8s.io]
  resources: [servicecidrs]
  verbs: [list]
# Its UID tells when an ID has come to mean another cluster.
- apiGroups: [""]
  resources: [namespaces]
  resourceNames: [kube-system]
  verbs: [get]
# For the columns that readers print for custom kinds.
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  verbs: [get]
