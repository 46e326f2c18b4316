# The kinds of sharded rollouts, with kube-sharding's names. `keelson install` applies this file,
# and so can `kubectl apply --server-side -f`. It is one List so that the kinds can share anchors.
#
# Some fields are accepted and kept but have no effect. The FieldsIgnored condition
# names those that an object uses. A title names the class in <keelson/rollout/v1.h>.
apiVersion: v1
kind: List
items:
- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: rollingsets.carbon.taobao.com
    labels: &labels
      app.kubernetes.io/part-of: keelson
  spec:
    group: carbon.taobao.com
    scope: Namespaced
    names:
      kind: RollingSet
      plural: rollingsets
      singular: rollingset
      shortNames: [rset]
      categories: [keelson]
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.replicas
          statusReplicasPath: .status.replicas
          labelSelectorPath: .status.labelSelector
      additionalPrinterColumns:
      - {name: Desired, type: integer, jsonPath: .spec.replicas}
      - {name: Current, type: integer, jsonPath: .status.replicas}
      - &updated-column {name: Updated, type: integer, jsonPath: .status.updatedReplicas}
      - &ready-column {name: Ready, type: integer, jsonPath: .status.readyReplicas}
      - &state-column
        name: State
        type: string
        jsonPath: .status.conditions[?(@.type=="Progressing")].reason
      - &age-column {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      - {name: Version, type: string, jsonPath: .status.version, priority: 1}
      - &message-column
        name: Message
        type: string
        jsonPath: .status.conditions[?(@.type=="Progressing")].message
        priority: 1
      schema:
        openAPIV3Schema:
          description: N replicas of one pod template, updated in place within a budget.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [replicas, template]
              properties:
                <<: &plan
                  <<: &timing
                    minReadySeconds:
                      description: How long a pod must be ready before it counts. 30 if absent.
                      type: integer
                      minimum: 0
                      maximum: 86400
                    drainDelaySeconds:
                      description: >-
                        How long a pod stays unready before it is restarted or deleted, so that
                        clients stop using it. 3 if absent.
                      type: integer
                      minimum: 0
                      maximum: 86400
                    processMatchTimeout:
                      description: >-
                        Seconds that a pod may take to start on its version before it counts as
                        broken. Also how long the rollout may make no progress, beyond the two waits
                        above, before it reports ProgressDeadlineExceeded. 600 if absent or 0.
                      <<: &seconds {type: integer, minimum: 0, maximum: 31536000}
                    resourceMatchTimeout:
                      description: >-
                        Seconds that a pod may wait for a node before it counts as broken. 300 if
                        absent or 0.
                      <<: *seconds
                    workerReadyTimeout:
                      description: >-
                        Seconds that a started pod may stay unready before it counts as broken.
                        Without limit if absent or 0.
                      <<: *seconds
                    warmupSeconds:
                      description: How long a ready pod warms up before it is published in full.
                      <<: *seconds
                    delayDeleteBackupSeconds:
                      description: How long a dead worker is kept once its backup has taken over.
                      <<: *seconds
                    recoverStrategy:
                      description: >-
                        What happens to a broken worker. If absent, a backup starts and takes over
                        once it is ready. directRelease removes the worker first, rebuildDead does
                        so for dead workers only, and notRecover does nothing.
                      type: string
                      enum: [directRelease, rebuildDead, notRecover, ""]
                    brokenRecoverQuotaConfig:
                      title: keelson:RecoverQuota
                      description: Limits how many dead workers of a set are replaced.
                      type: object
                      properties:
                        maxFailedCount:
                          description: How many in a window. 5 in 600 s if absent. 0 allows none.
                          type: integer
                          minimum: 0
                        timeWindow:
                          description: The window in seconds.
                          <<: *seconds
                    updatingGracefully: &graceful
                      description: >-
                        Whether a pod leaves routing, and drains, before it is updated or removed.
                        True if absent.
                      type: boolean
                    updatePlanTimestamp: &ignored-count
                      description: Accepted, without effect.
                      type: integer
                      minimum: 0
                    restartAfterResourceChange: &ignored-flag
                      description: Accepted, without effect.
                      type: boolean
                  template: &template
                    title: keelson:core.v1.PodTemplateSpec
                    description: >-
                      The pod, as in a Deployment. Images, labels, annotations, CPU and memory
                      change in place; any other change replaces pods. The whole template is checked
                      by a dry run before any pod is touched.
                    type: object
                    required: [spec]
                    x-kubernetes-map-type: atomic
                    properties:
                      metadata: &metadata
                        title: keelson:meta.v1.ObjectMeta
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          labels: &strings {type: object, additionalProperties: {type: string}}
                          annotations: *strings
                      spec:
                        type: object
                        required: [containers]
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          containers:
                            type: array
                            minItems: 1
                            items:
                              type: object
                              required: [name, image]
                              x-kubernetes-preserve-unknown-fields: true
                              properties:
                                name: {type: string, minLength: 1, maxLength: 63}
                                image: {type: string, minLength: 1}
                  signature: &signature
                    description: >-
                      The data version. A change is a new version that rolls with no restart. With
                      AdvanceLv7Health, a pod is ready on it once the application acknowledges it.
                    type: string
                  userDefVersion: &user-version
                    description: A free tag, echoed in the status.
                    type: string
                  shardGroupVersion: &written-text
                    description: Written by the controller.
                    type: string
                  version: *written-text
                  resVersion: *written-text
                  selector: &selector
                    title: keelson:meta.v1.LabelSelector
                    description: Its matchLabels are added to each pod.
                    type: object
                    x-kubernetes-map-type: atomic
                    properties:
                      matchLabels: *strings
                      matchExpressions:
                        type: array
                        items:
                          type: object
                          required: [key, operator]
                          properties:
                            key: {type: string}
                            operator: {type: string, enum: [In, NotIn, Exists, DoesNotExist]}
                            values: &names {type: array, items: {type: string}}
                  customInfo: &custom-info
                    description: >-
                      A payload for the application, which AdvanceLv7Health delivers. A change goes
                      at once to the pods on the newest version, and rolls nothing.
                    type: string
                  compressedCustomInfo: &compressed-info
                    description: customInfo, gzipped and in base64. The plain field wins.
                    type: string
                  online: &online
                    description: If false, pods run but are not published. True if absent.
                    type: boolean
                  preload: &preload
                    description: Passed to the application by AdvanceLv7Health.
                    type: boolean
                  healthCheckerConfig: &health
                    title: keelson:HealthChecker
                    description: How a pod's health is checked, beyond its own readiness.
                    type: object
                    properties:
                      type:
                        description: >-
                          DefaultHealth, if absent, goes by the pod's state. Lv7Health sends GET.
                          AdvanceLv7Health posts the signature and customInfo, and waits for the
                          application to answer with that signature. Both need lv7Config.
                        type: string
                        enum: [DefaultHealth, Lv7Health, AdvanceLv7Health, ""]
                      lv7Config:
                        title: keelson:Lv7Config
                        type: object
                        properties:
                          path: {description: The path that is requested., type: string}
                          port:
                            description: A number, or the name of a container's port.
                            x-kubernetes-int-or-string: true
                          lostCountThreshold:
                            description: Failures in a row that make a pod lost. 5 if absent or 0.
                            type: integer
                            minimum: 0
                          lostTimeout:
                            description: Seconds until a lost pod is dead. 300 if absent or 0.
                            <<: *seconds
                  cm2TopoInfo: &ignored-text
                    description: Accepted, without effect.
                    type: string
                  rowComplete: *ignored-flag
                  isDaemonSet: *ignored-flag
                  bufferSelector: &ignored-object
                    description: Accepted, without effect.
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                replicas: &replicas
                  description: N, the number of replicas.
                  type: integer
                  minimum: 0
                  maximum: 100000
                strategy: &strategy
                  title: keelson:Strategy
                  type: object
                  properties:
                    type: {description: Every strategy is a rolling update., type: string}
                    rollingUpdate:
                      title: keelson:RollingUpdate
                      type: object
                      properties:
                        maxUnavailable: &max-unavailable
                          description: >-
                            How many replicas an update may take out of service: a count, or a
                            percentage rounded down. 25% if absent.
                          x-kubernetes-int-or-string: true
                          pattern: ^(100|[0-9]{1,2})%$
                          minimum: 0
                          maximum: 100000
                        maxSurge: &max-surge
                          description: >-
                            How many pods may exist beyond N: a count, or a percentage rounded up.
                            10% if absent, and at least 1 where maxUnavailable rounds to 0.
                          x-kubernetes-int-or-string: true
                          pattern: ^[0-9]{1,4}%$
                          minimum: 0
                          maximum: 100000
                latestVersionRatio:
                  description: The percentage of replicas on the newest version. 100 if absent.
                  type: integer
                  minimum: 0
                  maximum: 100
                latestVersionCarryStrategy: &carry
                  description: How the newest version's share is rounded. Ceil if absent.
                  type: string
                  enum: [Ceil, Floor, ""]
                rollingStrategy: &drain-order
                  description: >-
                    Which old version gives up replicas first: the least ready (lessFirst, if
                    absent), the newest or the oldest.
                  type: string
                  enum: [lessFirst, latestFirst, oldFirst, ""]
                paused: &paused
                  description: Stops rolling and scaling. Lost replicas are still replaced.
                  type: boolean
                nodeDrains: &node-drains
                  description: >-
                    Managed, if absent: a PodDisruptionBudget refuses the eviction of ready pods,
                    and replicas move off cordoned nodes within the budget. Unmanaged: neither.
                  type: string
                  enum: [Managed, Unmanaged]
                volumeClaimTemplates: &claims
                  description: >-
                    Claims that each replica gets, as in a StatefulSet, named
                    <template>-<set>-<ordinal>. A container mounts one by the template's name.
                  type: array
                  maxItems: 64
                  x-kubernetes-list-type: atomic
                  items:
                    title: keelson:core.v1.PersistentVolumeClaimTemplate
                    type: object
                    required: [metadata, spec]
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      metadata:
                        type: object
                        required: [name]
                        x-kubernetes-preserve-unknown-fields: true
                        properties:
                          name: {type: string, minLength: 1, maxLength: 63}
                          labels: *strings
                          annotations: *strings
                      spec:
                        description: That of a PersistentVolumeClaim.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                persistentVolumeClaimRetentionPolicy: &retention
                  title: keelson:ClaimRetention
                  description: What becomes of the claims. They are retained if absent.
                  type: object
                  properties:
                    whenDeleted:
                      description: When the set is deleted.
                      type: string
                      enum: [Retain, Delete]
                    whenScaled:
                      description: When the set shrinks.
                      type: string
                      enum: [Retain, Delete]
                gangVersionPlan: &gang
                  description: >-
                    Makes each replica a gang: one worker and pod for each part, by name, which
                    change version together. One part's template has the label
                    app.c2.io/main-part: "true".
                  type: object
                  maxProperties: 64
                  additionalProperties:
                    title: keelson:GangPart
                    type: object
                    required: [template]
                    properties:
                      <<: *plan
                dependencyLevel: &dependency-level
                  description: >-
                    In a group, a shard serves a version only as far as the shards of lower levels
                    do. 0 if absent.
                  type: integer
                  minimum: 0
                instanceID: *ignored-text
                checkSum: *ignored-text
                predictInfo: *ignored-text
                groupRS: *ignored-text
                subrsRatioVersion: *ignored-text
                paddedLatestVersionRatio: *ignored-count
                subrsCanRollback: *ignored-flag
                subrsPaused: *ignored-flag
                versionHoldMatrix: *ignored-object
                versionHoldMatrixPercent: *ignored-object
                versionDependencyReady: *ignored-object
                versionDependencyReadyPercent: *ignored-object
                capacity: *ignored-object
                scaleSchedulePlan: *ignored-object
                scaleConfig: *ignored-object
                subrsLatestVersionRatio: *ignored-object
                subrsBlackList: *names
                daemonSetReplicas: {x-kubernetes-int-or-string: true}
            status:
              type: object
              # What kube-sharding wrote stays readable.
              x-kubernetes-preserve-unknown-fields: true
              properties:
                <<: &progress
                  observedGeneration: &count {type: integer}
                  conditions: &conditions
                    type: array
                    items:
                      title: keelson:Condition
                      type: object
                      required: [type, status]
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        type: &text {type: string}
                        status: {type: string, enum: ["True", "False", Unknown]}
                        reason: *text
                        message: *text
                        observedGeneration: *count
                        lastTransitionTime: {type: string, format: date-time, nullable: true}
                  complete:
                    description: N available replicas on the newest version, and no others.
                    type: boolean
                  replicas: {description: Replicas that are not on their way out., type: integer}
                  updatedReplicas: {description: Those on the newest version., type: integer}
                  readyReplicas: {description: Those ready for minReadySeconds., type: integer}
                  capacityPercent:
                    description: The sum, across versions, of the weakest shard's ready share.
                    type: number
                  floorPercent:
                    description: The capacity below which no update goes.
                    type: number
                  shards:
                    type: array
                    items:
                      title: keelson:ShardStatus
                      type: object
                      properties:
                        name: *text
                        replicas: {description: N., type: integer}
                        goal: {description: How many belong on the newest version., type: integer}
                        waiting: {description: Why the shard is not there yet., type: string}
                        versions:
                          description: Newest first.
                          type: array
                          items:
                            type: object
                            properties:
                              version: *text
                              replicas: *count
                              readyReplicas: *count
                  ledger:
                    title: keelson:Ledger
                    description: The controller's own record. docs/architecture.md explains it.
                    type: object
                    x-kubernetes-map-type: atomic
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      format: *count
                workers: *count
                availableReplicas: {description: Replicas that are ready now., type: integer}
                unavailableReplicas: *count
                allocatedReplicas: {description: Replicas that have a node., type: integer}
                releasingReplicas: *count
                releasingWorkers: *count
                versionCount: *count
                serviceReady: &flag {type: boolean}
                version: *text
                userDefVersion: *text
                labelSelector: *text
                groupVersionStatusMap:
                  type: object
                  x-kubernetes-map-type: atomic
                  additionalProperties:
                    type: object
                    properties:
                      version: *text
                      replicas: *count
                      readyReplicas: *count
                      dataReadyReplicas: *count

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: shardgroups.carbon.taobao.com
    labels: *labels
  spec:
    group: carbon.taobao.com
    scope: Namespaced
    names:
      kind: ShardGroup
      plural: shardgroups
      singular: shardgroup
      shortNames: [sg]
      categories: [keelson]
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Replicas, type: integer, jsonPath: .status.replicas}
      - *updated-column
      - *ready-column
      - {name: Capacity%, type: number, jsonPath: .status.capacityPercent}
      - {name: Floor%, type: number, jsonPath: .status.floorPercent}
      - *state-column
      - *age-column
      - {name: Version, type: string, jsonPath: .status.shardGroupVersion, priority: 1}
      - *message-column
      schema:
        openAPIV3Schema:
          description: The shards of one service, each a RollingSet, updated in step.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                <<: *timing
                strategy:
                  description: May be left out.
                  type: string
                  enum: [rollingSet, ""]
                latestPercent:
                  description: >-
                    The percentage of each shard on the newest version. If absent it is 0, and a
                    change is held until it is set.
                  type: integer
                  minimum: 0
                  maximum: 100
                maxUnavailable:
                  <<: *max-unavailable
                  description: >-
                    How much capacity an update may take, and each shard's default: a percentage,
                    or a count of the smallest shard's replicas. 25% if absent.
                maxSurge: *max-surge
                latestVersionCarryStrategy: *carry
                rollingStrategy: *drain-order
                paused: *paused
                nodeDrains: *node-drains
                selector: *selector
                shardTemplates:
                  description: The shards, by key. Each becomes the RollingSet <group>.<key>.
                  type: object
                  maxProperties: 4096
                  additionalProperties:
                    title: keelson:ShardTemplate
                    type: object
                    required: [shardSpec]
                    properties:
                      apiVersion: *text
                      kind: *text
                      metadata:
                        <<: *metadata
                        description: Labels and annotations for the RollingSet.
                      shardSpec:
                        title: keelson:ShardSpec
                        type: object
                        required: [template]
                        properties:
                          replicas:
                            <<: *replicas
                            description: >-
                              N. Scaling the shard's RollingSet overrides it until it next changes.
                              1 if absent.
                          template: *template
                          strategy: *strategy
                          signature: *signature
                          userDefVersion: *user-version
                          healthCheckerConfig: *health
                          dependencyLevel: *dependency-level
                          customInfo: *custom-info
                          compressedCustomInfo: *compressed-info
                          preload: *preload
                          online: *online
                          updatingGracefully: *graceful
                          gangVersionPlan: *gang
                          volumeClaimTemplates: *claims
                          persistentVolumeClaimRetentionPolicy: *retention
                          cm2TopoInfo: *ignored-text
                compressedShardTemplates:
                  description: shardTemplates as JSON, gzipped and in base64. The plain field wins.
                  type: string
                rollingVersion: *ignored-text
                appStopCmd: *ignored-text
                appStopTimeout: *ignored-count
                appReadyTimeout: *ignored-count
                autoRecovery: *ignored-flag
                scaleStrategy: *ignored-object
                scaleConfig: *ignored-object
                extension: *ignored-object
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                <<: *progress
                shardGroupVersion: *text
                phase: {description: Rolling or Running., type: string}
                shardNames: *names
                onceCompletedShardNames:
                  <<: *names
                  description: The shards that count toward the capacity.

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: workernodes.carbon.taobao.com
    labels: *labels
  spec:
    group: carbon.taobao.com
    scope: Namespaced
    names:
      kind: WorkerNode
      plural: workernodes
      singular: workernode
      shortNames: [wn]
      categories: [keelson]
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Version, type: string, jsonPath: .status.version}
      - {name: Phase, type: string, jsonPath: .status.phase}
      - &completion-column
        name: State
        type: string
        jsonPath: .status.conditions[?(@.type=="Complete")].reason
      - {name: IP, type: string, jsonPath: .status.ip}
      - *age-column
      - {name: Pod, type: string, jsonPath: .status.entityName, priority: 1}
      - {name: Host, type: string, jsonPath: .status.hostIP, priority: 1}
      schema:
        openAPIV3Schema:
          description: One pod of a RollingSet or CarbonJob, and its state.
          type: object
          required: [spec]
          properties:
            spec: &worker-spec
              title: keelson:WorkerNodeSpec
              type: object
              required: [template]
              properties:
                <<: *plan
                toDelete:
                  description: Removes the replica, within the budget. A set makes another.
                  type: boolean
                releasing:
                  description: Removes this worker, within the budget. A set makes another.
                  type: boolean
                reclaim:
                  description: Replaces this worker, new before old.
                  type: boolean
                dependencyReady: *ignored-flag
                isSpot: *ignored-flag
                deletionCost: {type: integer}
                ownerGeneration: *count
                workerMode: *ignored-text
                resourcePool: *ignored-text
                standbyHours: *ignored-text
                backupOfPod:
                  type: object
                  properties: {name: *text, uid: *text}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: *count
                conditions: *conditions
                version: {description: The version that the pod runs., type: string}
                entityName: {description: The pod's name., type: string}
                entityUid: *text
                ip: *text
                hostIP: *text
                phase: {description: "Pending, Running, Terminated, Failed or Unknown.", type: string}
                allocStatus:
                  description: UNASSIGNED, ASSIGNED, OFFLINING, RELEASING or LOST.
                  type: string
                healthStatus:
                  description: HT_UNKNOWN, HT_ALIVE, HT_LOST or HT_DEAD.
                  type: string
                healthCondition:
                  title: keelson:HealthCondition
                  description: What the health checker last found.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    type: *text
                    status: *text
                    workerStatus:
                      description: WT_UNKNOW, WT_NOT_READY or WT_READY.
                      type: string
                    version: *text
                    message: *text
                    metas:
                      <<: *strings
                      description: The application's last answer to AdvanceLv7Health.
                serviceConditions:
                  description: One entry for each publisher that selects the worker.
                  type: array
                  items:
                    title: keelson:ServiceCondition
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                    properties:
                      name: {description: The ServicePublisher., type: string}
                      type: *text
                      serviceName: *text
                      status: *text
                      reason: *text
                      message: *text
                badReason: {description: Why the worker counts as broken., type: integer}
                userDefVersion: *text
                serviceStatus: {description: SVT_AVAILABLE or SVT_UNAVAILABLE., type: string}
                processStep: {description: The last step of an update that it passed., type: string}
                resourceMatch: *flag
                processMatch: *flag
                processReady: *flag
                workerReady: *flag
                serviceOffline: *flag
                complete: {description: Ready for minReadySeconds on its version., type: boolean}

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: servicepublishers.carbon.taobao.com
    labels: *labels
  spec:
    group: carbon.taobao.com
    scope: Namespaced
    names:
      kind: ServicePublisher
      plural: servicepublishers
      singular: servicepublisher
      shortNames: [spub]
      categories: [keelson]
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Service, type: string, jsonPath: .spec.serviceName}
      - {name: Registry, type: string, jsonPath: .spec.registryType}
      - {name: Published, type: integer, jsonPath: .status.published}
      - {name: State, type: string, jsonPath: .status.reason}
      - *age-column
      - {name: IPs, type: string, jsonPath: .status.ips, priority: 1}
      - {name: Message, type: string, jsonPath: .status.message, priority: 1}
      schema:
        openAPIV3Schema:
          description: Lists the addresses of the workers that it selects in a registry.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                selector:
                  <<: *strings
                  description: The labels of the workers to publish.
                serviceName: {description: The name that they are published under., type: string}
                registryType:
                  description: >-
                    The kind of registry. One that this controller lacks is reported in a
                    condition.
                  type: string
                registryConf:
                  description: Settings for the registry, in a form that depends on its type.
                  x-kubernetes-preserve-unknown-fields: true
                softDelete:
                  description: Publishes no more workers. Those already published stay.
                  type: boolean
                metaStr: *ignored-text
                cluster: *ignored-text
                newVersionRatio: *ignored-count
                hasBackup: *ignored-flag
                disable: *ignored-flag
                mirror: *ignored-flag
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: *count
                conditions: *conditions
                published: {description: How many workers are published., type: integer}
                ips:
                  <<: *names
                  description: The addresses that are published.
                reason: *text
                message: *text

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: carbonjobs.carbon.taobao.com
    labels: *labels
  spec:
    group: carbon.taobao.com
    scope: Namespaced
    names:
      kind: CarbonJob
      plural: carbonjobs
      singular: carbonjob
      shortNames: [cjob]
      categories: [keelson]
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Target, type: integer, jsonPath: .status.targetCount}
      - {name: Total, type: integer, jsonPath: .status.totalCount}
      - {name: Success, type: integer, jsonPath: .status.successCount}
      - {name: Dead, type: integer, jsonPath: .status.deadCount}
      - *completion-column
      - *age-column
      schema:
        openAPIV3Schema:
          description: Workers listed by name, which change all at once, without rolling.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                jobPlan:
                  title: keelson:JobPlan
                  type: object
                  properties:
                    workerNodes:
                      description: The workers, by replica name. One that is left out is released.
                      type: object
                      additionalProperties:
                        title: keelson:JobWorker
                        type: object
                        required: [spec]
                        properties:
                          immutable:
                            description: Keeps a worker that exists as it is.
                            type: boolean
                          metadata:
                            <<: *metadata
                            description: Labels and annotations for the worker.
                          spec: *worker-spec
                appName: *ignored-text
                checksum: *ignored-text
                appPlan: *ignored-object
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: *count
                conditions: *conditions
                targetCount: {description: Workers in the plan., type: integer}
                totalCount: {description: Workers that exist., type: integer}
                successCount: *count
                finishedCount: *count
                deadCount: *count

- apiVersion: apiextensions.k8s.io/v1
  kind: CustomResourceDefinition
  metadata:
    name: workernodeevictions.carbon.taobao.com
    labels: *labels
  spec:
    group: carbon.taobao.com
    scope: Namespaced
    names:
      kind: WorkerNodeEviction
      plural: workernodeevictions
      singular: workernodeeviction
      shortNames: [wne]
      categories: [keelson]
    versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
      - {name: Remaining, type: integer, jsonPath: .status.remaining}
      - *completion-column
      - *age-column
      schema:
        openAPIV3Schema:
          description: Asks for workers to be replaced, within their budget.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              properties:
                workerNodes:
                  type: array
                  maxItems: 1000
                  items:
                    title: keelson:EvictedWorker
                    type: object
                    properties:
                      workerNodeId: {description: The name of a WorkerNode., type: string}
                      slotId:
                        description: kube-sharding's slot. The name is enough.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                        properties: {slaveAddress: *text, id: *count}
                appName: *ignored-text
                preference:
                  description: Accepted, without effect.
                  type: object
                  properties: {scope: *text, type: *text, ttl: *count}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                observedGeneration: *count
                conditions: *conditions
                remaining: {description: How many of the workers are still there., type: integer}
