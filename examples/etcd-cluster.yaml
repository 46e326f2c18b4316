# Three members with TLS. Clients call https://store-etcd:2379 with the Secret store-etcd-client-cert.
apiVersion: etcd.tkestack.io/v1alpha1
kind: EtcdCluster
metadata:
  name: store
spec:
  size: 3
  version: 3.4.23
  secure:
    tls:
      autoTLSCert:
        autoGenerateServerCert: true
        autoGeneratePeerCert: true
        autoGenerateClientCert: true
  template:
    extraArgs:
    - auto-compaction-retention=1h
    resources:
      requests: {cpu: 100m, memory: 256Mi}
    persistentVolumeClaimSpec:
      accessModes: [ReadWriteOnce]
      resources:
        requests: {storage: 10Gi}
