apiVersion: apps/v1
kind: Deployment
metadata:
  name: fusion
  labels: {stillwatch/service: fusion}
spec:
  selector:
    matchLabels: {app: fusion}
  template:
    metadata:
      labels: {app: fusion, stillwatch/service: fusion}
    spec:
      containers:
        - name: stillwatch
          args: [serve, fusion]
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 4Gi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: fusion}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: fusion}
  maxReplicas: 8
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: fusion}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: fusion}
