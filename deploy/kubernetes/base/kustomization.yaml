# An overlay adds the image and the ConfigMap ordertimeout-recipe: see ../example.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - migration.yaml
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml
