# Backups of etcd clusters, their schedules, and restores. `keelson install` applies this file, and
# so can `kubectl apply --server-side -f`. It is one List so that the kinds can share anchors.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: etcdbackups.keelson.dev
    labels: &labels
      app.kubernetes.io/part-of: keelson
  spec:
    group: keelson.dev
    scope: Namespaced
    names:
      kind: EtcdBackup
      plural: etcdbackups
      singular: etcdbackup
      categories: [keelson]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - &cluster-column {name: Cluster, type: string, jsonPath: .spec.cluster}
      - &phase-column {name: Phase, type: string, jsonPath: .status.phase}
      - &id-column {name: ID, type: string, jsonPath: .status.snapshot.id}
      - {name: Revision, type: integer, jsonPath: .status.snapshot.revision}
      - &age-column {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Location, type: string, jsonPath: .status.location, priority: 1}
      - &message-column {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: One verified snapshot of an EtcdCluster, on a volume or in a bucket.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [cluster, storage]
              x-kubernetes-validations:
              - rule: >-
                  self.cluster == oldSelf.cluster && self.storage == oldSelf.storage &&
                  has(self.encryption) == has(oldSelf.encryption) &&
                  (!has(self.encryption) || self.encryption.keySecret == oldSelf.encryption.keySecret)
                message: cluster, storage and encryption can't change. Create another EtcdBackup
              properties: &backup
                cluster: &cluster
                  description: The name of an EtcdCluster in this namespace.
                  <<: &name
                    type: string
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                storage: &storage
                  description: Where the files are, under PREFIX/NAMESPACE/CLUSTER/.
                  type: object
                  x-kubernetes-validations:
                  - rule: has(self.s3) != has(self.volume)
                    message: give either s3 or volume
                  properties:
                    s3:
                      type: object
                      required: [endpoint, bucket, credentialsSecret]
                      properties:
                        endpoint:
                          description: https://HOST[:PORT], or http://. There is no default.
                          type: string
                          maxLength: 300
                          pattern: ^https?://[^/@?#\s]+/?$
                        region:
                          description: us-east-1 if absent.
                          type: string
                          pattern: ^[-\w]{1,64}$
                        bucket:
                          description: It must exist.
                          type: string
                          pattern: ^[-\w.]{1,255}$
                        prefix: &prefix
                          description: A folder to keep the backups in.
                          type: string
                          maxLength: 512
                          x-kubernetes-validations:
                          - rule: "!self.matches('(^|/)[.][.]?(/|$)')"
                            message: a prefix can't hold . or .. as a folder
                        virtualHosted:
                          description: Put the bucket before the host, and not in the path.
                          type: boolean
                        credentialsSecret:
                          <<: *name
                          description: >-
                            A Secret with AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and perhaps
                            AWS_SESSION_TOKEN.
                        caSecret:
                          <<: *name
                          description: A Secret whose ca.crt replaces the public roots.
                    volume:
                      type: object
                      required: [claimName]
                      properties:
                        claimName:
                          <<: *name
                          description: A PersistentVolumeClaim in this namespace.
                        prefix: *prefix
                encryption: &encryption
                  type: object
                  required: [keySecret]
                  properties:
                    keySecret:
                      <<: *name
                      description: >-
                        A Secret whose entry `key` is 32 bytes in base64. Its other entries may hold
                        earlier keys, for restores.
                deletionPolicy:
                  description: >-
                    Retain, the default, leaves the files when the EtcdBackup is deleted, and Delete
                    erases them. DeleteWithCluster also deletes it when its cluster is deleted.
                  type: string
                  enum: [Retain, Delete, DeleteWithCluster]
                timeout: &timeout
                  description: How long after its creation it gives up. 1h if absent.
                  <<: &duration
                    type: string
                    maxLength: 32
                    pattern: ^([0-9]+(\.[0-9]+)?(s|m|h))+$
                  x-kubernetes-validations:
                  - rule: duration(self) >= duration('1s') && duration(self) <= duration('24h')
                    message: must be from 1s to 24h
                job: &job
                  description: For the pods of its Jobs. Each field is as in a pod or a container.
                  type: object
                  properties:
                    labels: &strings
                      type: object
                      additionalProperties: {type: string}
                    annotations: *strings
                    nodeSelector: *strings
                    priorityClassName: {type: string}
                    resources: &open
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    affinity: *open
                    securityContext: *open
                    tolerations: &opens
                      type: array
                      items: *open
                    imagePullSecrets: *opens
                    env: *opens
            status:
              type: object
              properties:
                clusterEpoch:
                  description: 1, and one more for each restore of the cluster before this backup.
                  type: integer
                <<: &progress
                  message: {type: string}
                  clusterUID: {type: string}
                  completionTime: &time {type: string, format: date-time}
                  snapshot:
                    description: The backup's manifest.
                    type: object
                    properties:
                      format: {type: integer}
                      id: {type: string}
                      cluster: {type: string}
                      clusterUID: {type: string}
                      schedule: {type: string}
                      time:
                        <<: *time
                        description: It holds every write that was acknowledged before this.
                      etcdVersion: {type: string}
                      revision: {type: integer, format: int64}
                      sizeBytes: {type: integer, format: int64}
                      sha256: {type: string}
                      keyID: {type: string}
                  conditions: &conditions
                    type: array
                    x-kubernetes-list-type: map
                    x-kubernetes-list-map-keys: [type]
                    items:
                      type: object
                      required: [type, status]
                      properties:
                        type: {type: string}
                        status: {type: string}
                        reason: {type: string}
                        message: {type: string}
                        lastTransitionTime: *time
                        observedGeneration: {type: integer, format: int64}
                phase:
                  description: Pending, Running, Succeeded or Failed.
                  type: string
                location: {type: string}
                oldestKept:
                  description: Its schedule's backups before this ID have been erased.
                  type: string
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: etcdbackupschedules.keelson.dev
    labels: *labels
  spec:
    group: keelson.dev
    scope: Namespaced
    names:
      kind: EtcdBackupSchedule
      plural: etcdbackupschedules
      singular: etcdbackupschedule
      categories: [keelson]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - *cluster-column
      - {name: Schedule, type: string, jsonPath: .spec.schedule}
      - {name: State, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
      - {name: Last-Success, type: date, jsonPath: .status.lastSuccessfulTime}
      - *age-column
      schema:
        openAPIV3Schema:
          description: Makes EtcdBackups at set times, and erases the old ones.
          type: object
          required: [spec]
          x-kubernetes-validations:
          - rule: size(self.metadata.name) <= 63
            message: the name may have 63 characters, since it becomes a label
          properties:
            spec:
              type: object
              required: [cluster, storage, schedule]
              properties:
                <<: *backup
                schedule:
                  description: As for a CronJob, in UTC, or such as `@every 15m`.
                  type: string
                  maxLength: 400
                suspend: {type: boolean}
                retention:
                  description: >-
                    Once a backup is verified, older ones past either limit are erased. `{}` keeps
                    them all.
                  type: object
                  default: {count: 30}
                  properties:
                    count: {type: integer, minimum: 1}
                    maxAge:
                      <<: *duration
                      description: Such as 720h.
            status:
              type: object
              properties:
                lastScheduleTime: *time
                nextScheduleTime: *time
                lastSuccessfulTime: *time
                lastSuccessfulBackup: {type: string}
                conditions: *conditions
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: etcdrestores.keelson.dev
    labels: *labels
  spec:
    group: keelson.dev
    scope: Namespaced
    names:
      kind: EtcdRestore
      plural: etcdrestores
      singular: etcdrestore
      categories: [keelson]
    versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - *cluster-column
      - *phase-column
      - *id-column
      - *age-column
      - *message-column
      schema:
        openAPIV3Schema:
          description: Replaces an EtcdCluster's data with a backup's, once.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [cluster, from]
              x-kubernetes-validations:
              - rule: self.cluster == oldSelf.cluster && self.from == oldSelf.from
                message: cluster and from can't change. Create another EtcdRestore
              properties:
                cluster: *cluster
                from:
                  type: object
                  x-kubernetes-validations:
                  - rule: "[has(self.backup), has(self.latest), has(self.storage)].exists_one(x, x)"
                    message: give one of backup, latest and storage
                  - rule: has(self.storage) || !(has(self.cluster) || has(self.id) || has(self.encryption))
                    message: cluster, id and encryption go only with storage
                  properties:
                    backup:
                      <<: *name
                      description: An EtcdBackup in this namespace.
                    latest:
                      description: The newest EtcdBackup of this very cluster that succeeded.
                      type: boolean
                      enum: [true]
                    storage: *storage
                    encryption: *encryption
                    cluster:
                      description: >-
                        [NAMESPACE/]NAME of the cluster that the backup was taken from, if that is
                        another.
                      type: string
                      maxLength: 320
                    id:
                      description: The newest in the storage if absent.
                      type: string
                      pattern: ^[0-9]{8}T[0-9]{6}Z-[0-9a-f]{8}$
                timeout:
                  <<: *timeout
                  description: How long it may take until members are stopped. 1h if absent.
                job: *job
            status:
              type: object
              properties:
                <<: *progress
                phase:
                  description: Pending, Verifying, Restoring, Succeeded or Failed.
                  type: string
                source: *open
                awaited:
                  description: The cluster was waiting for its first data.
                  type: boolean
