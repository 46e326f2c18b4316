# Runs unchanged on Kubernetes, k3s, Nomad and Docker Compose:
#
#   keelson apply -f examples/portable.yaml --backend docker_compose --wait
apiVersion: v1
kind: Service
metadata:
  name: hello
spec:
  selector: {app: hello}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: hello
spec:
  replicas: 2
  selector:
    matchLabels: {app: hello}
  template:
    metadata:
      labels: {app: hello}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: server
          image: busybox:1.37
          command: [sh, -c, 'echo "$GREETING"; exec httpd -f -p 8080 -h /www']
          env:
            - name: GREETING
              valueFrom:
                configMapKeyRef: {name: hello, key: greeting}
          ports:
            - {name: http, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          resources:
            requests: {cpu: 50m, memory: 16Mi}
            limits: {memory: 32Mi}
          volumeMounts:
            - {name: pages, mountPath: /www}
      volumes:
        - name: pages
          configMap: {name: hello}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: hello
data:
  greeting: Good morning
  index.html: |
    <h1>One manifest</h1>
