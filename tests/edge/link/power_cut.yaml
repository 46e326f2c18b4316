apiVersion: v1
kind: ConfigMap
metadata: {name: prices}
data: {bread: "3"}
---
apiVersion: v1
kind: Secret
metadata: {name: drawer}
stringData: {code: open-sesame-4711}
---
# Each second it writes down what it sees, where the test can read it without the API server.
apiVersion: v1
kind: Pod
metadata: {name: till}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: till
    image: busybox:1
    args:
    - sh
    - -c
    - |
      run=$(busybox cat /proc/sys/kernel/random/uuid)
      while true; do
        busybox printf '{"run": "%s", "env": "%s", "file": "%s", "secret": "%s", "token": "%s", "stock": "%s"}' \
          "$run" "$BREAD" "$(busybox cat /prices/bread)" "$(busybox cat /drawer/code)" \
          "$(busybox cat /var/run/secrets/kubernetes.io/serviceaccount/token)" \
          "$(busybox timeout 2 busybox wget -qO- http://stock.default.svc.cluster.local)" >/out/draft
        busybox mv /out/draft /out/till.json
        busybox sleep 1
      done
    env:
    - {name: BREAD, valueFrom: {configMapKeyRef: {name: prices, key: bread}}}
    volumeMounts:
    - {name: prices, mountPath: /prices}
    - {name: drawer, mountPath: /drawer}
    - {name: out, mountPath: /out}
  volumes:
  - {name: prices, configMap: {name: prices}}
  - {name: drawer, secret: {secretName: drawer}}
  - {name: out, hostPath: {path: /run/keelson/out, type: DirectoryOrCreate}}
---
# It answers with its own address.
apiVersion: v1
kind: Pod
metadata: {name: stock, labels: {app: stock}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - name: stock
    image: busybox:1
    args: [sh, -c, "busybox mkdir /www; busybox hostname -i >/www/index.html; exec busybox httpd -f -h /www"]
---
apiVersion: v1
kind: Service
metadata: {name: stock}
spec:
  selector: {app: stock}
  ports: [{port: 80}]
---
apiVersion: v1
kind: Pod
metadata: {name: doomed}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - {name: doomed, image: "busybox:1", args: [sleep, "100000"]}
