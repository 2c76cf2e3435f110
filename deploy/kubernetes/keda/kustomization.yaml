apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - scaling.yaml
patches:
  # Otherwise each apply would reset the count that KEDA chose.
  - target: {kind: Deployment, name: ordertimeout}
    patch: |
      - {op: remove, path: /spec/replicas}
