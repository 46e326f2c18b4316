# Each field of the model, with a value that is not its default.
apiVersion: v1
kind: Node
metadata:
  name: a
  labels: {a: b}
  annotations: {c: d}
  uid: u
  resourceVersion: "7"
  generation: 2
  creationTimestamp: "2024-05-06T07:08:09Z"
  deletionTimestamp: "2024-05-07T07:08:09Z"
  ownerReferences: [{apiVersion: v1, kind: Node, name: b, uid: v, controller: true}]
spec: {unschedulable: true}
status:
  capacity: {cpu: "2", memory: 4Gi, pods: "110"}
  allocatable: {cpu: 1500m, memory: "1000001"}
  phase: Running
  addresses: [{type: InternalIP, address: 10.0.0.1}]
  nodeInfo: {kubeletVersion: v1.26.3+k3s1}
---
{apiVersion: v1, kind: Namespace, metadata: {name: a}, status: {phase: Active}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: a, namespace: b, annotations: {keelson.dev/reserved: '{"x":"y"}'}}
data: {a: b}
binaryData: {c: AP8=}
---
apiVersion: v1
kind: Service
metadata: {name: a}
spec:
  ports: [{name: http, protocol: TCP, port: 80, targetPort: web, nodePort: 30080}]
  selector: {a: b}
  type: LoadBalancer
  clusterIP: 10.0.0.2
  externalIPs: [10.0.0.3]
  sessionAffinity: ClientIP
  loadBalancerIP: 10.0.0.4
---
apiVersion: v1
kind: Pod
metadata: {name: a}
spec:
  restartPolicy: Never
  terminationGracePeriodSeconds: 0
  activeDeadlineSeconds: 5
  nodeSelector: {a: b}
  nodeName: a
  hostNetwork: true
  hostname: h
  priorityClassName: high
  priority: 7
  initContainers: [{name: first, image: i}]
  containers:
    - name: main
      image: i
      imagePullPolicy: Always
      command: [a]
      args: [b, ""]
      workingDir: /w
      tty: true
      stdin: true
      envFrom: [{prefix: P_, configMapRef: {name: c, optional: true}}, {secretRef: {name: s}}]
      env:
        - {name: A, value: a}
        - {name: B, valueFrom: {configMapKeyRef: {name: c, key: k}}}
        - {name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}
        - {name: D, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
      ports: [{name: web, containerPort: 80, hostPort: 8080, protocol: UDP, hostIP: 10.0.0.1}]
      resources: {requests: {cpu: 500m, memory: 64Mi}, limits: {cpu: "1", ephemeral-storage: 1Gi}}
      volumeMounts: [{name: a, mountPath: /a, readOnly: true, subPath: s, subPathExpr: e}]
      securityContext: {runAsUser: 0, runAsGroup: 2, privileged: true, readOnlyRootFilesystem: true}
      livenessProbe: {exec: {command: [a]}, initialDelaySeconds: 1, periodSeconds: 2}
      startupProbe: {tcpSocket: {port: 80}, timeoutSeconds: 3, failureThreshold: 4}
      readinessProbe:
        successThreshold: 2
        httpGet: {path: /, port: web, scheme: HTTPS, host: h, httpHeaders: [{name: a, value: b}]}
  volumes:
    - name: a
      configMap: {name: c, defaultMode: 256, optional: true, items: [{key: k, path: p, mode: 292}]}
    - {name: b, emptyDir: {}}
    - {name: c, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
    - {name: d, hostPath: {path: /d, type: Directory}}
    - {name: e, persistentVolumeClaim: {claimName: e, readOnly: true}}
    - {name: f, nfs: {server: s, path: /}}
status:
  phase: Failed
  message: m
  reason: r
  hostIP: 10.0.0.1
  podIP: 10.0.0.5
  startTime: "2024-05-06T07:08:09Z"
  conditions:
    - type: Ready
      status: "False"
      reason: r
      message: m
      lastProbeTime: "2024-05-06T07:08:09Z"
      lastTransitionTime: "2024-05-06T07:08:10Z"
  initContainerStatuses: [{name: first, state: {terminated: {exitCode: 0, reason: Completed}}}]
  containerStatuses: [{name: main, image: i, ready: true, restartCount: 1, state: {running: {}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: a}
spec:
  replicas: 0
  selector: {matchLabels: {a: b}, matchExpressions: [{key: c, operator: In, values: [d]}]}
  template: {metadata: {name: t, namespace: s, labels: {a: b}, annotations: {c: d}}, spec: {}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  minReadySeconds: 1
  paused: true
  progressDeadlineSeconds: 2
status: {replicas: 1, updatedReplicas: 2, readyReplicas: 3, availableReplicas: 4, unavailableReplicas: 5}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: a}
spec: {replicas: 2, minReadySeconds: 1, template: {spec: {}}}
status: {replicas: 1, fullyLabeledReplicas: 2, readyReplicas: 3, availableReplicas: 4}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: a}
spec: {selector: {a: b}, template: {spec: {}}}
status: {observedGeneration: 5}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: a}
spec:
  serviceName: s
  template: {spec: {}}
  updateStrategy: {type: OnDelete}
  volumeClaimTemplates:
    - metadata: {name: d}
      spec: {accessModes: [ReadWriteOnce], storageClassName: c, resources: {requests: {storage: 1Gi}}}
status: {currentReplicas: 1, updatedReplicas: 2, currentRevision: a, updateRevision: b}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: a}
spec: {minReadySeconds: 1, template: {spec: {}}}
status:
  currentNumberScheduled: 1
  desiredNumberScheduled: 2
  numberMisscheduled: 3
  numberReady: 4
  numberAvailable: 5
  numberUnavailable: 6
