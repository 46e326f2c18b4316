apiVersion: v1
kind: ConfigMap
metadata:
  name: node-shop
  namespace: keelson-edge
  labels:
    keelson.dev/edge: node
data:
  format: "1"
  node: shop
  identity: first
  revoked: "false"
  tokenExpiry: "2025-01-01T13:00:00Z"
  tokenHash: 2bb80d537b1da3e38bd30361aa855686bde0eacd7162fef6a25fe97bf527a25b
  tokenUsedBy: 2c70e12b7a0646f92279f427c7b38e7334d8e5389cff167a1dc30e73f826b683
