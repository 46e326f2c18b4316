# All that `keelson run --controllers etcd` needs. With -n or --namespaces, a RoleBinding in each of
# them is enough, if the lease is in one of them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: keelson-etcd
rules:
# Patched to order a restore.
- apiGroups: [etcd.tkestack.io]
  resources: [etcdclusters]
  verbs: [get, list, watch, patch]
- apiGroups: [etcd.tkestack.io]
  resources: [etcdclusters/status, etcdclusters/finalizers]
  verbs: [update]
- apiGroups: [keelson.dev]
  resources: [etcdbackups]
  verbs: [get, list, watch, create, update, delete]
- apiGroups: [keelson.dev]
  resources: [etcdrestores]
  verbs: [get, list, watch, update]
- apiGroups: [keelson.dev]
  resources: [etcdbackupschedules]
  verbs: [get, list, watch]
- apiGroups: [keelson.dev]
  resources:
  - etcdbackups/status
  - etcdbackupschedules/status
  - etcdrestores/status
  - etcdbackups/finalizers
  - etcdrestores/finalizers
  verbs: [update]
- apiGroups: [""]
  resources: [pods, persistentvolumeclaims]
  verbs: [get, list, watch, create, patch, delete]
- apiGroups: [""]
  resources: [services]
  verbs: [get, list, watch, create, patch]
# Certificates, and a backup Job's copy of a login. They are read by name, and never listed.
- apiGroups: [""]
  resources: [secrets]
  verbs: [get, create, update, delete]
- apiGroups: [""]
  resources: [events]
  verbs: [create, patch]
- apiGroups: [batch]
  resources: [jobs]
  verbs: [get, list, watch, create, delete]
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [get, list, watch, create, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  verbs: [get, create, update]
