# For `promtool test rules`. Each case has series that must fire, and neighbours that must not.
rule_files: [../../deploy/monitoring/alerts.yaml]
tests:
- name: one replica is enough, and a job whose pods have all gone is missed
  interval: 1m
  input_series:
  - {series: 'up{job="keelson-rollout", instance="a"}', values: 1x20}
  - {series: 'up{job="keelson-rollout", instance="b"}', values: 0x20}
  - {series: 'up{job="keelson-sync", instance="c"}', values: 1 1 stale}
  - {series: 'up{job="other", instance="d"}', values: 0x20}
  promql_expr_test:
  - expr: &firing count by (alertname, job, name, cluster) (ALERTS{alertstate="firing"})
    eval_time: 15m
    exp_samples:
    - {labels: '{alertname="KeelsonDown", job="keelson-sync"}', value: 1}

- name: a standby and a failover are no news, and each part needs a leader
  interval: 1m
  input_series:
  - {series: 'leader_election_master_status{job="keelson", name="x", instance="a"}', values: 1x5 0x9}
  - {series: 'leader_election_master_status{job="keelson", name="x", instance="b"}', values: 0x6 1x8}
  - {series: 'leader_election_master_status{job="keelson", name="y", instance="c"}', values: 0x15}
  promql_expr_test:
  - expr: *firing
    eval_time: 7m
    exp_samples:
    - {labels: '{alertname="KeelsonNoLeader", job="keelson", name="y"}', value: 1}

- name: conflicts are routine, and requests without an answer are not
  interval: 1m
  input_series:
  - {series: 'rest_client_requests_total{job="keelson-a", code="200"}', values: 0+60x30}
  - {series: 'rest_client_requests_total{job="keelson-a", code="409"}', values: 0+60x30}
  - {series: 'rest_client_requests_total{job="keelson-b", code="200"}', values: 0+60x30}
  - {series: 'rest_client_requests_total{job="keelson-b", code="<error>"}', values: 0+60x30}
  promql_expr_test:
  - expr: *firing
    eval_time: 25m
    exp_samples:
    - {labels: '{alertname="KeelsonRequestsFailing", job="keelson-b"}', value: 1}

- name: a new group may be below its floor, and a stuck one stays so as its reason changes
  interval: 1m
  input_series:
  - series: keelson_rollout_condition{name="new", condition="Available", reason="BelowFloor"}
    values: 0x20
  - series: keelson_rollout_condition{name="new", condition="Progressing", reason="Starting"}
    values: 1x20
  - series: keelson_rollout_condition{name="bad", condition="Available", reason="BelowFloor"}
    values: 0x20
  - series: keelson_rollout_condition{name="bad", condition="Progressing", reason="PodsFailing"}
    values: 1x9 stale
  - series: keelson_rollout_condition{name="bad", condition="Progressing", reason="NoSafeStep"}
    values: _x10 0x10
  promql_expr_test:
  - expr: *firing
    eval_time: 18m
    exp_samples:
    - {labels: '{alertname="KeelsonRolloutBelowFloor", name="bad"}', value: 1}
    - {labels: '{alertname="KeelsonRolloutStuck", name="bad"}', value: 1}

- name: an etcd that is being created needs no quorum, and a full one is told of
  interval: 1m
  input_series:
  - {series: 'keelson_etcd_cluster_condition{cluster="new", condition="Available"}', values: 0x20}
  - {series: 'keelson_etcd_cluster_phase{cluster="new", phase="Creating"}', values: 1x20}
  - {series: 'keelson_etcd_cluster_condition{cluster="lost", condition="Available"}', values: 0x20}
  - {series: 'keelson_etcd_cluster_phase{cluster="lost", phase="Creating"}', values: 0x20}
  - {series: 'keelson_etcd_member_database_used_bytes{cluster="full", member="0"}', values: 90x20}
  - {series: 'keelson_etcd_member_quota_bytes{cluster="full", member="0"}', values: 100x20}
  - {series: 'keelson_etcd_member_database_used_bytes{cluster="new", member="0"}', values: 70x20}
  - {series: 'keelson_etcd_member_quota_bytes{cluster="new", member="0"}', values: 100x20}
  promql_expr_test:
  - expr: *firing
    eval_time: 18m
    exp_samples:
    - {labels: '{alertname="KeelsonEtcdUnavailable", cluster="lost"}', value: 1}
    - {labels: '{alertname="KeelsonEtcdFillingUp", cluster="full"}', value: 1}

- name: a standby mirror is not down, and nodes may be on any hub
  interval: 1m
  input_series:
  - {series: 'keelson_sync_cluster_up{cluster="prod", instance="a"}', values: 1x40}
  - {series: 'keelson_sync_cluster_up{cluster="prod", instance="b"}', values: 0x40}
  - {series: 'keelson_sync_cluster_up{cluster="test", instance="a"}', values: 0x40}
  - {series: 'keelson_edge_nodes_enrolled{job="whole", instance="a"}', values: 10x40}
  - {series: 'keelson_edge_nodes_enrolled{job="whole", instance="b"}', values: 10x40}
  - {series: 'keelson_edge_nodes_connected{job="whole", instance="a"}', values: 4x40}
  - {series: 'keelson_edge_nodes_connected{job="whole", instance="b"}', values: 6x40}
  - {series: 'keelson_edge_nodes_enrolled{job="cut", instance="c"}', values: 10x40}
  - {series: 'keelson_edge_nodes_connected{job="cut", instance="c"}', values: 9x40}
  promql_expr_test:
  - expr: *firing
    eval_time: 35m
    exp_samples:
    - {labels: '{alertname="KeelsonSyncClusterDown", cluster="test"}', value: 1}
    - {labels: '{alertname="KeelsonEdgeNodesOffline", job="cut"}', value: 1}
