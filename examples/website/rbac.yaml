# All that the operator needs, to run in the namespace `default`.
apiVersion: v1
kind: ServiceAccount
metadata: {name: website-operator, namespace: default}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: website-operator}
rules:
- {apiGroups: [example.keelson.dev], resources: [websites], verbs: [get, list, watch, patch]}
- {apiGroups: [example.keelson.dev], resources: [websites/status], verbs: [patch]}
# Some clusters ask for this before an owner reference may hold up a deletion.
- {apiGroups: [example.keelson.dev], resources: [websites/finalizers], verbs: [update]}
- {apiGroups: [apps], resources: [deployments], verbs: [list, watch, create, patch]}
- {apiGroups: [""], resources: [services], verbs: [list, watch, create, patch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: website-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: website-operator}
subjects: [{kind: ServiceAccount, name: website-operator, namespace: default}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: website-operator, namespace: default}
rules:
- {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, patch, delete]}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: website-operator, namespace: default}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: website-operator}
subjects: [{kind: ServiceAccount, name: website-operator, namespace: default}]
