apiVersion: apps/v1
kind: Deployment
metadata:
  name: gateway
  labels: {stillwatch/service: gateway}
spec:
  selector:
    matchLabels: {app: gateway}
  template:
    metadata:
      labels: {app: gateway, stillwatch/service: gateway}
    spec:
      containers:
        - name: stillwatch
          args: [serve, gateway]
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          lifecycle:
            # New connections keep coming until every node has heard that the pod is leaving.
            preStop: {sleep: {seconds: 5}}
---
# This balances connections, not calls. The gateway retires each connection after a minute, so
# clients spread over new replicas within that time.
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
# One address for each ready replica, for a client or a proxy that balances every call.
apiVersion: v1
kind: Service
metadata: {name: gateway-replicas}
spec:
  clusterIP: None
  selector: {app: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: gateway}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: gateway}
  maxReplicas: 8
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: gateway}
