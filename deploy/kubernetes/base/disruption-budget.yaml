apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ordertimeout
spec:
  maxUnavailable: 1
  # Replicas that cannot start, as during an outage, must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ordertimeout
