# The account of `keelson edge hub`, with all that it needs but the right to act as nodes:
# `keelson edge enrol` gives that, one node at a time.
apiVersion: v1
kind: Namespace
metadata:
  name: keelson-edge
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: keelson-edge-hub
  namespace: keelson-edge
---
# With --namespaces, bind this one by a RoleBinding in each of them instead. The hub then also
# needs to list and watch Services and EndpointSlices in `default`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-edge-hub-workloads
rules:
- apiGroups: [""]
  resources: [configmaps, persistentvolumeclaims, secrets, services]
  verbs: [list, watch]
# `patch` is for the tolerations that give autonomy.
- apiGroups: [""]
  resources: [pods]
  verbs: [list, watch, patch]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch]
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-edge-hub-cluster
rules:
- apiGroups: [""]
  resources: [namespaces, nodes, persistentvolumes]
  verbs: [list, watch]
- apiGroups: [networking.k8s.io]
  resources: [servicecidrs]
  verbs: [list, watch]
- apiGroups: [node.k8s.io]
  resources: [runtimeclasses]
  verbs: [list, watch]
- apiGroups: [storage.k8s.io]
  resources: [csidrivers, csinodes, volumeattachments]
  verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: keelson-edge-hub
  namespace: keelson-edge
rules:
# The certificate authority.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create]
# Enrolments, and each replica's report of its links.
- apiGroups: [""]
  resources: [configmaps]
  verbs: [get, list, watch, create, update, delete]
# Which replica looks after autonomy.
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson-edge-hub-workloads
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: keelson-edge-hub-workloads}
subjects:
- {kind: ServiceAccount, namespace: keelson-edge, name: keelson-edge-hub}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: keelson-edge-hub-cluster
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: keelson-edge-hub-cluster}
subjects:
- {kind: ServiceAccount, namespace: keelson-edge, name: keelson-edge-hub}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: keelson-edge-hub
  namespace: keelson-edge
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: keelson-edge-hub}
subjects:
- {kind: ServiceAccount, namespace: keelson-edge, name: keelson-edge-hub}
