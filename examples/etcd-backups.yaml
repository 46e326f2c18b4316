# Backups of the EtcdCluster `store`: one now on a volume, and an encrypted one in a bucket every
# hour. docs/etcd-backups.md shows how to make the two Secrets.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: etcd-backups
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 20Gi
---
apiVersion: keelson.dev/v1alpha1
kind: EtcdBackup
metadata:
  name: before-upgrade
spec:
  cluster: store
  storage:
    volume:
      claimName: etcd-backups
---
apiVersion: keelson.dev/v1alpha1
kind: EtcdBackupSchedule
metadata:
  name: hourly
spec:
  cluster: store
  schedule: "17 * * * *"
  retention:
    count: 72
  storage:
    s3:
      endpoint: https://s3.example.com
      bucket: backups
      credentialsSecret: s3
  encryption:
    keySecret: backup-key
