apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ordertimeout
spec:
  maxUnavailable: 1
  # A database outage leaves every replica unready, which must not block a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: ordertimeout
