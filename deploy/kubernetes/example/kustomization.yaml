# Copy this folder, then put in your image and your recipe.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: shop
resources:
  - ../base
# Leave this out on a cluster without KEDA.
components:
  - ../keda
images:
  - {name: ordertimeout, newName: registry.example.com/ordertimeout, newTag: v1}
# The name gets a hash of the file, so a changed recipe rolls the pods.
configMapGenerator:
  - name: ordertimeout-recipe
    files: [recipe.toml]
