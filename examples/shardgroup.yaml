# Two shards that move in step. Change both images and apply it again to roll.
apiVersion: carbon.taobao.com/v1
kind: ShardGroup
metadata:
  name: index
spec:
  latestPercent: 100   # Lower it for a canary.
  maxUnavailable: 20%  # The capacity never goes below 80%.
  minReadySeconds: 2
  shardTemplates:
    a:
      shardSpec:
        replicas: 10
        template:
          spec:
            containers:
            - {name: main, image: "nginx:1.27"}
    b:
      shardSpec:
        replicas: 5
        template:
          spec:
            containers:
            - {name: main, image: "nginx:1.27"}
