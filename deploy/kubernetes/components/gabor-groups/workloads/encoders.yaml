apiVersion: apps/v1
kind: Deployment
metadata:
  name: encoder-gabor-0-19
  labels: {stillwatch/service: encoder}
spec:
  selector:
    matchLabels: {app: encoder-gabor-0-19}
  template:
    metadata:
      labels: {app: encoder-gabor-0-19, stillwatch/service: encoder}
    spec:
      containers:
        - name: stillwatch
          env:
            - {name: STILLWATCH_CHANNELS, value: gabor.0-19}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: encoder-gabor-0-19}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: encoder-gabor-0-19}
  maxReplicas: 16
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: encoder-gabor-0-19}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: encoder-gabor-0-19}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: encoder-gabor-20-39
  labels: {stillwatch/service: encoder}
spec:
  selector:
    matchLabels: {app: encoder-gabor-20-39}
  template:
    metadata:
      labels: {app: encoder-gabor-20-39, stillwatch/service: encoder}
    spec:
      containers:
        - name: stillwatch
          env:
            - {name: STILLWATCH_CHANNELS, value: gabor.20-39}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: encoder-gabor-20-39}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: encoder-gabor-20-39}
  maxReplicas: 16
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: encoder-gabor-20-39}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: encoder-gabor-20-39}
