# What docs/edge-security.md lists for `keelson edge enrol`, `revoke` and `status`.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: enroller, namespace: keelson-edge}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get, create]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, list, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: enroller}
rules:
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  verbs: [get, create, update, escalate, bind]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterrolebindings]
  verbs: [get, create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: enroller, namespace: keelson-edge}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: enroller}
subjects: [{kind: User, name: enroller}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: enroller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: enroller}
subjects: [{kind: User, name: enroller}]
