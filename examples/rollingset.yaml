# One set on its own: a Deployment that updates images in place.
apiVersion: carbon.taobao.com/v1
kind: RollingSet
metadata:
  name: ranker
spec:
  replicas: 4
  minReadySeconds: 2
  strategy:
    rollingUpdate: {maxUnavailable: 25%, maxSurge: 0}
  selector:
    matchLabels: {app: ranker}
  template:
    metadata:
      labels: {app: ranker}
    spec:
      containers:
      - {name: main, image: "example.com/ranker:1.4"}
