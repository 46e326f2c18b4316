# This folder is the chart, so that its templates read the same definitions, roles and alerts as
# the program and the tests do.
apiVersion: v2
name: keelson
description: Sharded rollouts, an etcd operator, a mirror of the cluster and a hub for edge nodes
type: application
version: 0.1.0
appVersion: 0.1.0
keywords: [rollout, etcd, sync, edge]
