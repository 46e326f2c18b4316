# All four components. docs/deploy.md says what to apply first, and how to name your image.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- rollout.yaml
- etcd.yaml
- sync.yaml
- hub.yaml
configurations:
- kustomizeconfig.yaml
