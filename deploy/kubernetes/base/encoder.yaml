apiVersion: apps/v1
kind: Deployment
metadata:
  name: encoder
  labels: {stillwatch/service: encoder}
spec:
  selector:
    matchLabels: {app: encoder}
  template:
    metadata:
      labels: {app: encoder, stillwatch/service: encoder}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: encoder}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: encoder}
  maxReplicas: 16
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: encoder}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: encoder}
