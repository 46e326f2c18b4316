# All that `keelson run --controllers rollout` needs. Bind it with a ClusterRoleBinding: even with
# -n, it reads nodes to tell which are unreachable.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-rollout
rules:
- apiGroups: [carbon.taobao.com]
  resources: [shardgroups]
  verbs: [get, list, watch]
- apiGroups: [carbon.taobao.com]
  resources: [rollingsets, workernodes]
  verbs: [get, list, watch, create, update, patch, delete]
- apiGroups: [carbon.taobao.com]
  resources: [shardgroups/status, rollingsets/status, workernodes/status]
  verbs: [patch]
# Some clusters ask for this before an owner reference may hold up its owner's deletion.
- apiGroups: [carbon.taobao.com]
  resources: [shardgroups/finalizers, rollingsets/finalizers, workernodes/finalizers]
  verbs: [update]
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [pods/status]
  verbs: [patch]
- apiGroups: [""]
  resources: [nodes]
  verbs: [list, watch]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [apps]
  resources: [controllerrevisions]
  verbs: [list, watch, create, delete]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
