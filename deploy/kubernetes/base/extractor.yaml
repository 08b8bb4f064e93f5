apiVersion: apps/v1
kind: Deployment
metadata:
  name: extractor
  labels: {stillwatch/service: extractor}
spec:
  selector:
    matchLabels: {app: extractor}
  template:
    metadata:
      labels: {app: extractor, stillwatch/service: extractor}
    spec:
      containers:
        - name: stillwatch
          args: [serve, extractor]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 3Gi}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: extractor}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: extractor}
  maxReplicas: 32
  behavior:
    # Scale down slowly: load often returns, and a pod that stops cuts its cameras' tracks in two.
    scaleDown:
      stabilizationWindowSeconds: 1800
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: extractor}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: extractor}
