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
          env:
            - {name: STILLWATCH_TLS_CERT, value: /etc/stillwatch/tls/tls.crt}
            - {name: STILLWATCH_TLS_KEY, value: /etc/stillwatch/tls/tls.key}
          ports:
            - {name: http, containerPort: 8080}
          volumeMounts:
            - {name: tls, mountPath: /etc/stillwatch/tls, readOnly: true}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          lifecycle:
            # New connections keep coming until every node has heard that the pod is leaving.
            preStop: {sleep: {seconds: 5}}
      volumes:
        - name: tls
          secret: {secretName: gateway-tls, defaultMode: 0440}
---
# This balances connections, not calls. The gateway retires each connection after a minute, so
# clients spread over new replicas within that time.
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
    # The console and the HTTP API.
    - {name: http, port: 8080, targetPort: http, appProtocol: https}
---
# One address for each ready replica, for a client or a proxy that balances every call.
apiVersion: v1
kind: Service
metadata: {name: gateway-replicas}
spec:
  clusterIP: None
  selector: {app: gateway}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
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
