# One object of each stored built-in kind that an API server doesn't create by itself, with the
# fields whose JSON form is least like their protobuf form. None has any effect.
apiVersion: v1
kind: Pod
metadata:
  name: sample
  labels: {app: sample, empty: ""}
  annotations: {text: "<é> \"quoted\"\n"}
  finalizers: [example.com/keep]
spec:
  priority: 0
  terminationGracePeriodSeconds: 0
  automountServiceAccountToken: false
  securityContext: {runAsUser: 0, supplementalGroups: [0, 7]}
  readinessGates: [{conditionType: example.com/ready}]
  topologySpreadConstraints:
    - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {}}
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 1, preference: {matchExpressions: [{key: a, operator: Exists}]}}
  containers:
    - name: app
      image: app:1
      stdin: true
      args: ["", "b"]
      ports: [{name: http, containerPort: 80}]
      envFrom: [{configMapRef: {name: settings, optional: false}}]
      env:
        - {name: EMPTY, value: ""}
        - {name: KEY, valueFrom: {secretKeyRef: {name: keys, key: a}}}
        - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
      resources: {limits: {cpu: 1, memory: 1.5Gi}}
      readinessProbe: {httpGet: {port: http}}
      livenessProbe: {grpc: {port: 81}}
      lifecycle: {preStop: {sleep: {seconds: 0}}}
  volumes:
    - {name: scratch, emptyDir: {}}
    - {name: unnamed, projected: {sources: [{downwardAPI: {}}, {configMap: {name: a}}]}}
    - {name: claim, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: sample}, data: {a: ""}, binaryData: {b: AP8=, c: ""}, immutable: false}
---
{apiVersion: v1, kind: Secret, metadata: {name: sample}, stringData: {a: b, empty: ""}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: sample}, imagePullSecrets: [{name: a}, {}]}
---
{apiVersion: v1, kind: Service, metadata: {name: sample}, spec: {type: NodePort, ports: [{port: 80, targetPort: http}]}}
---
{apiVersion: v1, kind: Endpoints, metadata: {name: sample}, subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 80}]}]}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: sample}, spec: {limits: [{type: Container, max: {cpu: 64}}]}}
---
{apiVersion: v1, kind: Node, metadata: {name: sample}, spec: {taints: [{key: a, effect: NoExecute, timeAdded: "1969-12-31T23:59:59Z"}]}, status: {capacity: {pods: 110}}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: sample}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1e9}, csi: {driver: example.com, volumeHandle: a}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: sample}, spec: {accessModes: [ReadWriteOnce], storageClassName: "", resources: {requests: {storage: 1Gi}}}}
---
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: PodTemplate
    metadata: {name: sample}
    template: &template
      metadata: {labels: {app: a}}
      spec: {containers: [{name: a, image: a}]}
  - {apiVersion: v1, kind: ReplicationController, metadata: {name: sample}, spec: {replicas: 0, template: *template}}
  - {apiVersion: apps/v1, kind: Deployment, metadata: {name: sample}, spec: {replicas: 0, selector: &selector {matchLabels: {app: a}}, template: *template, strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 10%}}}}
  - {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: sample}, spec: {selector: *selector, template: *template}}
  - {apiVersion: apps/v1, kind: DaemonSet, metadata: {name: sample}, spec: {selector: *selector, template: *template}}
  - apiVersion: apps/v1
    kind: StatefulSet
    metadata: {name: sample}
    spec:
      selector: *selector
      template: *template
      ordinals: {start: 0}
  - {apiVersion: batch/v1, kind: Job, metadata: {name: sample}, spec: &job {backoffLimit: 0, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}
  - {apiVersion: batch/v1, kind: CronJob, metadata: {name: sample}, spec: {schedule: "@daily", jobTemplate: {spec: *job}}}
---
{apiVersion: v1, kind: ResourceQuota, metadata: {name: sample}, spec: {hard: {count/widgets.example.com: 5}}}
---
{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: sample}, revision: 9007199254740993, data: {any: [1, {b: true}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: sample}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: sample}
  maxReplicas: 3
  metrics: [{type: Pods, pods: {metric: {name: a}, target: {type: AverageValue, averageValue: 100m}}}]
---
{apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: sample}, spec: {holderIdentity: "", renewTime: "2024-05-06T07:08:09.123456Z"}}
---
{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: sample}, addressType: IPv4, endpoints: [{addresses: [192.0.2.1], conditions: {ready: false}}], ports: [{port: 80}]}
---
apiVersion: events.k8s.io/v1
kind: Event
metadata: {name: sample}
eventTime: "2024-05-06T07:08:09.000001Z"
reportingController: example.com/sample
reportingInstance: a
action: Act
reason: Why
type: Normal
regarding: {kind: Pod, name: sample, namespace: kinds}
series: {count: 2, lastObservedTime: "2024-05-06T07:08:10.000000Z"}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: sample}
spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}, {host: example.com}]}
---
{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: sample}, spec: {controller: example.com/a, parameters: {apiGroup: example.com, kind: A, name: a}}}
---
{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: sample}, spec: {podSelector: {}, ingress: [{}, {ports: [{port: 80}]}]}}
---
{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: sample}, handler: a, overhead: {podFixed: {cpu: 1m}}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: sample}, spec: {minAvailable: 0, selector: {}}}
---
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: sample}, provisioner: example.com/a}
---
{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: sample}, spec: {tokenRequests: [{audience: ""}]}}
---
{apiVersion: storage.k8s.io/v1, kind: CSINode, metadata: {name: sample}, spec: {drivers: [{name: a, nodeID: a}]}}
---
{apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: sample}, storageClassName: a, capacity: 1Ti}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttachment, metadata: {name: sample}, spec: {attacher: a, nodeName: a, source: {persistentVolumeName: a}}}
---
{apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: sample}, driverName: a, parameters: {a: b}}
---
{apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: sample}, spec: {config: [{opaque: {driver: example.com, parameters: {a: 1.5}}}]}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: sample}, spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a}}]}}}
---
{apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: sample}, spec: {spec: {}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSlice
metadata: {name: sample}
spec:
  driver: example.com
  allNodes: true
  pool: {name: a, generation: 0, resourceSliceCount: 1}
  devices: [{name: a, attributes: {a: {int: 0}, b: {bool: false}}, capacity: {c: {value: 1Gi}}}]
---
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata: {name: sample}
spec:
  signerName: example.com/a
  usages: [client auth]
  request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlITE1ITUNBUUF3RVRFUE1BMEdBMVVFQXd3R2MyRnRjR3hsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowRApBUWNEUWdBRU56ZXdkOXZZNlVNWnEveXZCbnFPSE1tR2tYNG55cmRnWncrcERGMGVvbGtEdjdSYkxxYVpPcW5KCm5wR1VKUnI5bWxXRERmMzg1VmxiczZoMjlzN3IxcUFBTUFvR0NDcUdTTTQ5QkFNQ0EwZ0FNRVVDSUc3dmh4aDMKYVdEWFNWaHozQkVEZ05rVUFzcmxnMTBwVE5paFRBVTNqcGRYQWlFQTVXeEUyaWJGazdPSEtDYTVyMjZMU0FmcApReWFmQnFSUFlLTE1HUDh2TlQ0PQotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
---
apiVersion: v1
kind: List
items:
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingWebhookConfiguration
    metadata: {name: sample}
    webhooks: &webhooks
      - name: a.example.com
        admissionReviewVersions: [v1]
        sideEffects: None
        clientConfig: {url: "https://127.0.0.1:1/"}
        rules: [&rule {operations: [CREATE], apiGroups: [absent.example.com], apiVersions: [v1], resources: [a]}]
  - {apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {name: sample}, webhooks: *webhooks}
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: sample}
    spec:
      matchConstraints: {resourceRules: [*rule]}
      variables: [{name: a, expression: "1"}]
      validations: [{expression: "true"}]
  - {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: sample}, spec: {policyName: sample, validationActions: [Audit]}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: samples.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Sample, plural: samples}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            ratio: {type: number, minimum: 0, maximum: 1.5, default: 0.5}
            mode: {type: string, enum: [a, b]}
            port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
            list: {type: array, items: {type: string}, x-kubernetes-list-type: set}
            map: {type: object, additionalProperties: {type: integer}}
            open: {type: object, additionalProperties: true}
            checked: {type: integer, x-kubernetes-validations: [{rule: self > 0}]}
