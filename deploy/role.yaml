# All that `keelson run --controllers rollout` needs. Bind it with a ClusterRoleBinding: even with
# -n, it reads nodes to tell which are unreachable or cordoned.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-rollout
rules:
# Patched for their finalizers.
- apiGroups: [carbon.taobao.com]
  resources: [shardgroups, carbonjobs, servicepublishers]
  verbs: [get, list, watch, patch]
- apiGroups: [carbon.taobao.com]
  resources: [rollingsets, workernodes]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [carbon.taobao.com]
  resources: [workernodeevictions]
  verbs: [list, watch, delete]
- apiGroups: [carbon.taobao.com]
  resources:
  - shardgroups/status
  - rollingsets/status
  - workernodes/status
  - carbonjobs/status
  - servicepublishers/status
  - workernodeevictions/status
  verbs: [patch]
# Some clusters ask for this before an owner reference may hold up its owner's deletion.
- apiGroups: [carbon.taobao.com]
  resources:
  - shardgroups/finalizers
  - rollingsets/finalizers
  - workernodes/finalizers
  - carbonjobs/finalizers
  - servicepublishers/finalizers
  verbs: [update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [persistentvolumeclaims]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/status, pods/resize]
  verbs: [patch]
- apiGroups: [""]
  resources: [services]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, watch, create, delete]
- apiGroups: [discovery.k8s.io]
  resources: [endpointslices]
  verbs: [list, watch, create, update, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch, create, patch, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
