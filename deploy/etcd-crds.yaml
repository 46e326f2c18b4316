# EtcdCluster, with kstone's names. `keelson install` applies this file and etcd-backup-crds.yaml,
# and so can `kubectl apply --server-side -f`.
#
# What can be judged from the manifest alone is refused here. The operator judges the rest, such as
# a version against the one that really runs, and reports it in the SpecAccepted condition.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: etcdclusters.etcd.tkestack.io
  labels:
    app.kubernetes.io/part-of: keelson
spec:
  group: etcd.tkestack.io
  scope: Namespaced
  names:
    kind: EtcdCluster
    listKind: EtcdClusterList
    plural: etcdclusters
    singular: etcdcluster
    shortNames: [etcd]
    categories: [keelson]
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - {name: Size, type: integer, jsonPath: .spec.size}
    - {name: Status, type: string, jsonPath: .status.phase}
    - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
    - {name: Version, type: string, jsonPath: .status.version, priority: 1}
    - name: Message
      type: string
      jsonPath: .status.conditions[?(@.type=="Available")].message
      priority: 1
    schema:
      openAPIV3Schema:
        description: An etcd cluster that Keelson creates, changes, heals and keeps up.
        type: object
        required: [spec]
        x-kubernetes-validations:
        - rule: self.metadata.name.matches('^[a-z][-a-z0-9]{0,48}$')
          message: >-
            the name goes into the names of Services, so it must start with a letter, have no dots,
            and have at most 49 characters
        properties:
          apiVersion: {type: string}
          kind: {type: string}
          metadata: {type: object}
          spec:
            type: object
            required: [size, version]
            x-kubernetes-validations:
            - rule: "!has(self.learners) || self.learners.all(l, int(l) < self.size && self.size > 1)"
              fieldPath: .learners
              message: a learner's ordinal must be below size, and one member must vote
            - rule: >-
                !oldSelf.?template.?persistentVolumeClaimSpec.hasValue() ||
                self.?template.?persistentVolumeClaimSpec.hasValue()
              fieldPath: .template
              message: persistentVolumeClaimSpec can't be removed
            - rule: >-
                oldSelf.?template.?persistentVolumeClaimSpec.hasValue() ||
                !self.?template.?persistentVolumeClaimSpec.?storageClassName.hasValue()
              fieldPath: .template
              message: the volumes are of the default storage class, and that can't change
            properties:
              size:
                description: How many members, a learner included.
                type: integer
                format: int32
                minimum: 1
                maximum: 7
              version:
                description: >-
                  etcd's version, without a v. Empty means 3.4.13. It can't go below the one that
                  runs, nor skip a minor version.
                type: string
                maxLength: 100
                x-kubernetes-validations:
                - rule: self.matches('^([0-9]+[.][0-9]+[.][0-9]+([-+][-.0-9A-Za-z]+)?)?$')
                  message: must be a version such as 3.5.21, without a v
              repository:
                description: The image is REPOSITORY:vVERSION. By default quay.io/coreos/etcd.
                type: string
              provider:
                description: Has no effect.
                type: string
              clientPort:
                description: 2379 by default. The peers' port is always 2380.
                type: integer
                format: int32
                minimum: 1
                maximum: 65535
                x-kubernetes-validations:
                - {rule: self != 2380, message: "2380 is the peers' port"}
              learners:
                description: >-
                  The ordinal of a member that stays a learner, such as ["3"]. Emptying the list
                  promotes it.
                type: array
                maxItems: 1
                items: {type: string, maxLength: 1, pattern: "^[0-6]$"}
              deletionPolicy:
                description: Whether the volumes outlive the cluster. Retain by default.
                type: string
                enum: [Retain, Delete]
              healing:
                type: object
                properties:
                  replaceAfter:
                    description: >-
                      How long a member may be down before it is replaced. 10m by default, and 0s
                      means never.
                    type: string
                    pattern: &duration "^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$"
                  rebuildFrom:
                    description: >-
                      What to rebuild from once quorum is lost for good, which may lose writes.
                      Never by default.
                    type: string
                    enum: [Never, Survivor, Backup, SurvivorOrBackup]
                  rebuildAfter:
                    description: How long to wait before that. 1m by default.
                    type: string
                    pattern: *duration
              upkeep:
                type: object
                properties:
                  defragmentAbove:
                    description: >-
                      The free space in a member's database that is worth defragmenting. 100Mi by
                      default, and 0 means never.
                    x-kubernetes-int-or-string: true
                    pattern: &quantity "^[0-9]+([.][0-9]+)?([KMGTPE]i|[mkMGTPE]|[eE][0-9]+)?$"
              secure:
                type: object
                properties:
                  auth:
                    type: object
                    properties:
                      credentialSecret:
                        description: >-
                          The Secret with the username and password that the operator logs in with.
                          This doesn't turn authentication on.
                        type: object
                        properties:
                          name: {type: string}
                          namespace: {type: string}
                  tls:
                    type: object
                    x-kubernetes-validations:
                    - rule: >-
                        !self.?autoTLSCert.?autoGenerateServerCert.orValue(false) ||
                        self.?externalCerts.?serverSecret.orValue('') == ''
                      message: autoGenerateServerCert and serverSecret exclude each other
                    - rule: >-
                        !self.?autoTLSCert.?autoGeneratePeerCert.orValue(false) ||
                        self.?externalCerts.?peerSecret.orValue('') == ''
                      message: autoGeneratePeerCert and peerSecret exclude each other
                    - rule: >-
                        !self.?autoTLSCert.?autoGenerateClientCert.orValue(false) ||
                        self.?externalCerts.?clientSecret.orValue('') == ''
                      message: autoGenerateClientCert and clientSecret exclude each other
                    properties:
                      externalCerts:
                        description: >-
                          Your own Secrets. Each has ca.pem, ROLE.pem and ROLE-key.pem, where ROLE
                          is server, peer or client.
                        type: object
                        properties:
                          serverSecret: {type: string}
                          peerSecret: {type: string}
                          clientSecret: {type: string}
                      autoTLSCert:
                        description: Certificates that the operator issues and renews.
                        type: object
                        properties:
                          autoGenerateServerCert: {type: boolean}
                          autoGeneratePeerCert: {type: boolean}
                          autoGenerateClientCert: {type: boolean}
                          externalCASecret:
                            description: Your own authority, as ca.pem and ca-key.pem.
                            type: string
                          extraServerCertSANs:
                            description: More DNS names and IP addresses for the server.
                            type: array
                            items: {type: string}
                          lifetime:
                            description: Of a certificate. 8760h by default.
                            type: string
                            pattern: *duration
                          caLifetime:
                            description: Of a generated authority. 87600h by default.
                            type: string
                            pattern: *duration
                          caOverlap:
                            description: >-
                              How long clients get to pick up each stage of a change of authority.
                              24h by default.
                            type: string
                            pattern: *duration
              template:
                description: For each member's pod. A change restarts the members one by one.
                type: object
                properties:
                  labels: &strings
                    type: object
                    additionalProperties: {type: string}
                  annotations: *strings
                  extraArgs:
                    description: etcd's flags, as name=value, --name=value or name.
                    type: array
                    items: {type: string}
                  env:
                    type: array
                    items:
                      type: object
                      required: [name]
                      properties:
                        name: {type: string}
                        value: {type: string}
                        valueFrom: &as-in-a-pod
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                  affinity:
                    description: Without a podAntiAffinity, members prefer different nodes.
                    type: object
                    properties:
                      nodeAffinity: *as-in-a-pod
                      podAffinity: *as-in-a-pod
                      podAntiAffinity: *as-in-a-pod
                  tolerations: {type: array, items: *as-in-a-pod}
                  topologySpreadConstraints: {type: array, items: *as-in-a-pod}
                  resources:
                    type: object
                    properties:
                      requests: &amounts
                        type: object
                        additionalProperties: {x-kubernetes-int-or-string: true, pattern: *quantity}
                      limits: *amounts
                  persistentVolumeClaimSpec:
                    description: >-
                      Each member's claim. By default 8Gi of the default storage class. Only the
                      storage request may change, upward.
                    type: object
                    x-kubernetes-validations:
                    - rule: >-
                        has(self.storageClassName) == has(oldSelf.storageClassName) &&
                        has(self.volumeName) == has(oldSelf.volumeName) &&
                        has(self.selector) == has(oldSelf.selector) &&
                        has(self.dataSource) == has(oldSelf.dataSource) &&
                        has(self.accessModes) == has(oldSelf.accessModes) &&
                        (!oldSelf.?resources.?requests.?storage.hasValue() ||
                        self.?resources.?requests.?storage.hasValue())
                      message: &only-growth only resources.requests.storage may change, upward
                    properties:
                      accessModes:
                        type: array
                        maxItems: 4
                        items: &name {type: string, maxLength: 253}
                        x-kubernetes-validations: &fixed
                        - {rule: self == oldSelf, message: *only-growth}
                      storageClassName: &fixed-name
                        {type: string, maxLength: 253, x-kubernetes-validations: *fixed}
                      volumeMode: {type: string, enum: [Filesystem]}
                      volumeName: *fixed-name
                      selector:
                        type: object
                        x-kubernetes-validations: *fixed
                        properties:
                          matchLabels: *strings
                          matchExpressions:
                            type: array
                            items:
                              type: object
                              required: [key, operator]
                              properties:
                                key: *name
                                operator: *name
                                values: {type: array, items: *name}
                      dataSource:
                        type: object
                        x-kubernetes-validations: *fixed
                        properties: {apiGroup: *name, kind: *name, name: *name}
                      resources:
                        type: object
                        properties:
                          requests:
                            type: object
                            properties:
                              storage:
                                x-kubernetes-int-or-string: true
                                pattern: *quantity
                                x-kubernetes-validations:
                                - rule: >-
                                    (type(self) == int ? quantity('0').add(self) : quantity(self)).compareTo(
                                    type(oldSelf) == int ? quantity('0').add(oldSelf) : quantity(oldSelf)) >= 0
                                  message: a volume can't shrink
                          limits:
                            type: object
                            x-kubernetes-validations: *fixed
                            properties:
                              storage: {x-kubernetes-int-or-string: true, pattern: *quantity}
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              phase:
                description: Creating, Running, Updating, UnHealthy, Unknown or Failed.
                type: string
              observedGeneration: {type: integer, format: int64}
              version:
                description: The oldest that a member runs.
                type: string
              controlPaused: {type: boolean}
              clientCertSecretName: {type: string}
              loadBalancer:
                description: The client Service's.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              members:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    name: {type: string}
                    hexID: {description: As etcdctl shows it., type: string}
                    id: {description: Left out if it is 2^63 or more., type: number}
                    role: {description: "Leader, Follower or Learner.", type: string}
                    status: {description: "UnStarted, Running, Unknown or UnHealthy.", type: string}
                    version: {type: string}
                    endpoint: {type: string}
                    clientURLs: {type: array, items: {type: string}}
                    dbSize: {description: "In bytes, rounded up to a MiB.", type: integer}
                    message: {description: What is wrong with it., type: string}
              conditions:
                description: Available, Scaling, Upgrading, Recovering, Degraded and SpecAccepted.
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer, format: int64}
              restore:
                description: The id, phase and message of the latest restore.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              rebuild:
                description: The same for the latest rebuild after a loss of quorum.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              record:
                description: The operator's own memory. Don't edit it.
                type: object
                x-kubernetes-preserve-unknown-fields: true
