# What webhook.cpp needs in a cluster, besides a Deployment in this namespace whose pods have the
# label app=pod-policy and run as this service account.
apiVersion: v1
kind: Namespace
metadata: {name: pod-policy}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: pod-policy, namespace: pod-policy}
---
apiVersion: v1
kind: Service
metadata: {name: pod-policy, namespace: pod-policy}
spec:
  selector: {app: pod-policy}
  ports: [{port: 443, targetPort: 9443}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: pod-policy, namespace: pod-policy}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [secrets], resourceNames: [pod-policy-tls], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: pod-policy, namespace: pod-policy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: pod-policy}
subjects: [{kind: ServiceAccount, name: pod-policy, namespace: pod-policy}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: pod-policy}
rules:
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [pod-policy]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: pod-policy}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: pod-policy}
subjects: [{kind: ServiceAccount, name: pod-policy, namespace: pod-policy}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: pod-policy}
webhooks:
- name: sign.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: pod-policy, namespace: pod-policy, path: /sign}}
  namespaceSelector: {matchLabels: {pod-policy: enforced}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: pod-policy}
webhooks:
- name: check.example.com
  admissionReviewVersions: [v1]
  sideEffects: None
  clientConfig: {service: {name: pod-policy, namespace: pod-policy, path: /check}}
  namespaceSelector: {matchLabels: {pod-policy: enforced}}
  rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods]}]
