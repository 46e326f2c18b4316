# Two shards of shard_server.cpp. Change both signatures and apply it again to roll out new data,
# with no restart. Change only a customInfo to broadcast it.
apiVersion: carbon.taobao.com/v1
kind: ShardGroup
metadata:
  name: search
spec:
  latestPercent: 100
  maxUnavailable: 25%
  minReadySeconds: 2
  shardTemplates:
    a:
      shardSpec:
        replicas: 4
        signature: model-41
        customInfo: '{"path": "/models/41/a"}'
        healthCheckerConfig: &checker
          type: AdvanceLv7Health
          lv7Config: {path: /target, port: http}
        template: &template
          spec:
            containers:
            - name: main
              image: example.com/shard-server:1
              ports:
              - {name: http, containerPort: 8080}
              readinessProbe:
                httpGet: {path: /ready, port: http}
                periodSeconds: 1
    b:
      shardSpec:
        replicas: 4
        signature: model-41
        customInfo: '{"path": "/models/41/b"}'
        healthCheckerConfig: *checker
        template: *template
