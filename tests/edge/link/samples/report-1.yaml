apiVersion: v1
binaryData:
  links: KLUv/SB1vQIApAN7InNob2JhY2tsb2ciOlsxLDIsM25lY1N5bmMyNS0wMS0wMVQxMTo1OTowMFppbjAwOjAwLjBaIn19CQA4wYSSYEQgWOwj3O5l8NoAMGY4Jpwa/pXf
data:
  format: "1"
  hub: a
kind: ConfigMap
metadata:
  annotations:
    keelson.dev/written: "2025-01-01T12:00:00Z"
  labels:
    keelson.dev/edge: hub
  name: hub-sample
