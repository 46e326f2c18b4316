# The etcd operator names its own image once more, for its Jobs.
images:
- kind: Deployment
  path: spec/template/spec/containers[]/env[]/value
