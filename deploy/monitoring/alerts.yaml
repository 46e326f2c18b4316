# Prometheus rules for all of Keelson. Give each Deployment a `job` of its own with `keelson` in it,
# and scrape with `honor_labels: true`, so that `namespace` and `cluster` stay the objects'.
groups:
- name: keelson-processes
  rules:
  - alert: KeelsonDown
    expr: |
      group by (job) (last_over_time(up{job=~".*keelson.*"}[1h]))
      unless on (job) up{job=~".*keelson.*"} == 1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: No process of {{ $labels.job }} answers.
      description: Read its pods' events and logs, and run `keelson doctor` for its account.
      runbook: docs/operations.md#alerts
  - alert: KeelsonNoLeader
    expr: |
      max by (job, name) (leader_election_master_status{job=~".*keelson.*"}) == 0
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: No process of {{ $labels.job }} holds the lease {{ $labels.name }}.
      description: >-
        `keelson doctor --lease NAMESPACE/NAME` says who holds it, and with --as whether the account
        may.
      runbook: docs/operations.md#alerts
  - alert: KeelsonReconcilesFailing
    expr: |
      sum by (job, controller) (rate(controller_runtime_reconcile_errors_total{job=~".*keelson.*"}[10m]))
      / sum by (job, controller) (rate(controller_runtime_reconcile_total{job=~".*keelson.*"}[10m])) > 0.25
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Over a quarter of the reconciles of {{ $labels.controller }} fail.
      description: The leader's log names the object and the cause, under `reconcile failed`.
      runbook: docs/operations.md#alerts
  - alert: KeelsonReconcileStuck
    expr: |
      max by (job, name) (workqueue_longest_running_processor_seconds{job=~".*keelson.*"}) > 600
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: A reconcile of {{ $labels.name }} has run for over ten minutes.
      description: Keep the leader's log, and delete its pod. A standby takes over.
      runbook: docs/operations.md#alerts
  - alert: KeelsonRequestsFailing
    expr: |
      sum by (job) (rate(rest_client_requests_total{job=~".*keelson.*", code!~"2..|404|409"}[5m]))
      / sum by (job) (rate(rest_client_requests_total{job=~".*keelson.*"}[5m])) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: The API server fails over a tenth of the requests of {{ $labels.job }}.
      description: >-
        Look at the codes. For 401 and 403 run `keelson doctor --as`, and otherwise see to the API
        server and its webhooks.
      runbook: docs/operations.md#alerts
  - alert: KeelsonDescriptorsLow
    expr: |
      process_open_fds{job=~".*keelson.*"} / process_max_fds{job=~".*keelson.*"} > 0.8
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.instance }} uses over 80% of its file descriptors.
      description: Raise the limit. For a hub, add a replica.
      runbook: docs/operations.md#alerts
- name: keelson-rollouts
  rules:
  - alert: KeelsonRolloutBelowFloor
    expr: |
      max by (namespace, kind, name) (keelson_rollout_condition{condition="Available"}) == 0
      unless on (namespace, kind, name) keelson_rollout_condition{reason="Starting"}
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: >-
        {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is below its capacity floor.
      description: >-
        Pods have failed, or new ones don't start. `keelson rollout status KIND/NAME --once` names
        the shards.
      runbook: docs/operations.md#alerts
  - alert: KeelsonRolloutStuck
    expr: |
      group by (namespace, kind, name) (keelson_rollout_condition{condition="Progressing",
        reason=~"PodsFailing|WriteRefused|ProgressDeadlineExceeded|NoSafeStep"})
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} can't go on.
      description: >-
        `keelson rollout status KIND/NAME --once` says why. Fix that, or run `keelson rollout undo`.
      runbook: docs/operations.md#alerts
  - alert: KeelsonRolloutSpecRefused
    expr: |
      group by (namespace, kind, name) (keelson_rollout_condition{condition="Progressing",
        reason=~"InvalidSpec|LatestPercentUnset"})
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: >-
        The spec of {{ $labels.kind }} {{ $labels.namespace }}/{{ $labels.name }} is not acted on.
      description: Its Progressing condition names the field to fix.
      runbook: docs/operations.md#alerts
- name: keelson-etcd
  rules:
  - alert: KeelsonEtcdUnavailable
    expr: |
      max by (namespace, cluster) (keelson_etcd_cluster_condition{condition="Available"}) == 0
      unless on (namespace, cluster) keelson_etcd_cluster_phase{phase="Creating"} == 1
    for: 2m
    labels: {severity: critical}
    annotations:
      summary: etcd {{ $labels.namespace }}/{{ $labels.cluster }} has no quorum, or is full.
      description: >-
        Run `keelson etcd status NAME`. If its phase is Failed, restore a backup or rebuild it.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEtcdDegraded
    expr: |
      max by (namespace, cluster) (keelson_etcd_cluster_condition{condition="Degraded"}) == 1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: etcd {{ $labels.namespace }}/{{ $labels.cluster }} has not healed by itself.
      description: >-
        `keelson etcd status NAME` names the member, or the step that is refused.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEtcdSpecRefused
    expr: |
      max by (namespace, cluster) (keelson_etcd_cluster_condition{condition="SpecAccepted"}) == 0
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The spec of etcd {{ $labels.namespace }}/{{ $labels.cluster }} is not acted on.
      description: Its SpecAccepted condition names the field to fix.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEtcdFillingUp
    expr: |
      max by (namespace, cluster) (
        keelson_etcd_member_database_used_bytes / keelson_etcd_member_quota_bytes) > 0.8
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: >-
        The data of etcd {{ $labels.namespace }}/{{ $labels.cluster }} takes over 80% of its quota.
      description: >-
        Delete keys, or set auto-compaction-retention or a higher quota-backend-bytes in extraArgs.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEtcdCertificateExpiring
    expr: |
      min by (namespace, cluster) (keelson_etcd_certificate_expiry_timestamp_seconds)
      - time() < 7 * 86400
    for: 1h
    labels: {severity: warning}
    annotations:
      summary: >-
        A certificate of etcd {{ $labels.namespace }}/{{ $labels.cluster }} expires within a week.
      description: >-
        Renew it in its Secret if it is your own. Otherwise the cluster's events say why the
        operator hasn't.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEtcdBackupFailing
    expr: |
      max by (namespace, cluster) (keelson_etcd_backup_failing) == 1
    for: 5m
    labels: {severity: warning}
    annotations:
      summary: The last backup of etcd {{ $labels.namespace }}/{{ $labels.cluster }} failed.
      description: The status of the newest EtcdBackup says why.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEtcdBackupOld
    expr: |
      time() - max by (namespace, cluster) (keelson_etcd_backup_timestamp_seconds > 0) > 26 * 3600
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: >-
        The newest good backup of etcd {{ $labels.namespace }}/{{ $labels.cluster }} is over 26
        hours old.
      description: >-
        Run `keelson etcd backup NAME`, and read the Ready condition of its EtcdBackupSchedule.
      runbook: docs/operations.md#alerts
- name: keelson-sync
  rules:
  - alert: KeelsonSyncClusterDown
    expr: |
      max by (job, cluster) (keelson_sync_cluster_up) == 0
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: Nothing mirrors the cluster {{ $labels.cluster }}.
      description: >-
        `keelson sync status` and the log say whether the cluster or the store is out of reach.
      runbook: docs/operations.md#alerts
  - alert: KeelsonSyncKindFailing
    expr: |
      max by (job, cluster, kind) (keelson_sync_kind_failing) == 1
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The mirror can't read or write {{ $labels.kind }} of {{ $labels.cluster }}.
      description: >-
        `keelson sync status` gives the error. Grant list and watch, or --exclude the kind.
      runbook: docs/operations.md#alerts
  - alert: KeelsonSyncLagging
    expr: |
      max by (job, cluster) (keelson_sync_lag_seconds) > 60
    for: 10m
    labels: {severity: warning}
    annotations:
      summary: The mirror of {{ $labels.cluster }} is over a minute behind.
      description: >-
        If changes are pending, the store is slow: see to it, or raise --writers. Otherwise see to
        the cluster.
      runbook: docs/operations.md#alerts
- name: keelson-edge
  rules:
  - alert: KeelsonEdgeNodesOffline
    expr: |
      max by (job) (keelson_edge_nodes_enrolled) - sum by (job) (keelson_edge_nodes_connected) > 0
    for: 30m
    labels: {severity: warning}
    annotations:
      summary: >-
        {{ $value }} enrolled nodes have no link to a hub.
      description: >-
        Their pods carry on. `keelson edge status` names them: see to their uplinks, or revoke those
        that are gone.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEdgeNodesBehind
    expr: |
      sum by (job) (keelson_edge_nodes_connected - keelson_edge_nodes_in_step)
      / sum by (job) (keelson_edge_nodes_connected) > 0.1
    for: 15m
    labels: {severity: warning}
    annotations:
      summary: Over a tenth of the connected nodes lack changes.
      description: >-
        `keelson edge status` names them. Look for slow links and full disks, and at the hub's
        /readyz.
      runbook: docs/operations.md#alerts
  - alert: KeelsonEdgeLeasesFailing
    expr: |
      sum by (job) (rate(keelson_edge_lease_renewals_total{outcome="failed"}[5m]))
      / sum by (job) (rate(keelson_edge_lease_renewals_total[5m])) > 0.1
    for: 5m
    labels: {severity: critical}
    annotations:
      summary: The hubs fail to renew nodes' Leases, so nodes turn NotReady.
      description: >-
        See to the API server, and to the hub's right to act as its nodes, which `keelson edge
        enrol` gives.
      runbook: docs/operations.md#alerts
