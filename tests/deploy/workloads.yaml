# What the installed controllers are given to do.
apiVersion: carbon.taobao.com/v1
kind: ShardGroup
metadata: {name: search}
spec:
  latestPercent: 100
  maxUnavailable: 50%
  maxSurge: 0
  minReadySeconds: 0
  drainDelaySeconds: 0
  shardTemplates:
    a:
      shardSpec: &shard
        replicas: 2
        signature: model-1
        healthCheckerConfig: {type: AdvanceLv7Health, lv7Config: {path: /target, port: 8080}}
        template:
          spec:
            terminationGracePeriodSeconds: 1
            containers:
            - {name: main, image: "shard:1", args: [--load-ms, "0"]}
    b: {shardSpec: *shard}
---
apiVersion: v1
kind: Service
metadata: {name: search}
spec:
  ports: [{port: 80, targetPort: 8080}]
---
apiVersion: carbon.taobao.com/v1
kind: ServicePublisher
metadata: {name: search}
spec:
  selector: {keelson.dev/shard: a}
  serviceName: search
---
apiVersion: etcd.tkestack.io/v1alpha1
kind: EtcdCluster
metadata: {name: store}
spec:
  size: 1
  repository: example.com/etcd
  version: VERSION
  secure:
    tls:
      autoTLSCert:
        {autoGenerateServerCert: true, autoGeneratePeerCert: true, autoGenerateClientCert: true}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: backups}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: keelson.dev/v1alpha1
kind: EtcdBackup
metadata: {name: first}
spec:
  cluster: store
  storage:
    volume: {claimName: backups}
---
apiVersion: keelson.dev/v1alpha1
kind: EtcdBackupSchedule
metadata: {name: paused}
spec:
  cluster: store
  schedule: "@daily"
  suspend: true
  storage:
    volume: {claimName: backups}
---
apiVersion: keelson.dev/v1alpha1
kind: EtcdRestore
metadata: {name: first}
spec:
  cluster: store
  from: {backup: first}
