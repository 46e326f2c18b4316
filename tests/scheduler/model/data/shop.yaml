apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: {app: shop}
  ports:
    - {port: 80, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels: {app.kubernetes.io/name: shop}
spec:
  replicas: 2
  selector:
    matchLabels: {app: shop}
  template:
    metadata:
      labels: {app: shop}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: web
          image: keelson.test/busybox:1
          command: [/bin/busybox, sh, -c]
          args: ["echo $GREETING from $POD `cat /www/index.html`; httpd -f -p 8080 -h /www"]
          env:
            - name: GREETING
              valueFrom:
                configMapKeyRef: {name: shop, key: greeting}
            - name: POD
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: 50m, memory: 16Mi}
            limits: {memory: 64Mi}
          readinessProbe:
            httpGet: {path: /, port: http}
            periodSeconds: 1
          volumeMounts:
            - {name: pages, mountPath: /www}
      volumes:
        - name: pages
          configMap: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop
data:
  greeting: hello
  index.html: "{{ page }}"
