apiVersion: apps/v1
kind: Deployment
metadata:
  name: registry
  labels: {stillwatch/service: registry}
spec:
  replicas: 2
  selector:
    matchLabels: {app: registry}
  template:
    metadata:
      labels: {app: registry, stillwatch/service: registry}
    spec:
      initContainers:
        - name: migrate
          image: stillwatch:0.1.0
          args: [migrate, --wait, "300"]
          env: &database
            - name: STILLWATCH_DATABASE_URL
              valueFrom:
                secretKeyRef: {name: database, key: url}
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      containers:
        - name: stillwatch
          args: [serve, registry]
          resources:
            requests: {cpu: 250m, memory: 192Mi}
            limits: {memory: 1Gi}
          env: *database
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: registry}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: registry}
