apiVersion: apps/v1
kind: StatefulSet
metadata: {name: nats}
spec:
  replicas: 3
  serviceName: nats
  podManagementPolicy: Parallel
  # Time for a restarted node to rejoin the others before the next one stops.
  minReadySeconds: 10
  selector:
    matchLabels: {app: nats}
  template:
    metadata:
      labels: {app: nats}
    spec:
      securityContext: {runAsUser: 10001, runAsGroup: 10001}
      containers:
        - name: nats
          image: nats:2.11-alpine
          command: [nats-server, --config, /etc/nats/nats.conf]
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: {name: nats, key: password}
            - name: ROUTE_PASSWORD
              valueFrom:
                secretKeyRef: {name: nats, key: route-password}
            # NATS parses a variable as it does its file, where a string that starts with a digit
            # needs quotes, and a variable cannot be part of a string.
            - {name: QUOTED_PASSWORD, value: '"$(PASSWORD)"'}
            - {name: QUOTED_ROUTE_PASSWORD, value: '"$(ROUTE_PASSWORD)"'}
            - name: ROUTES
              value: >-
                ["nats://route:$(ROUTE_PASSWORD)@nats-0.nats:6222",
                "nats://route:$(ROUTE_PASSWORD)@nats-1.nats:6222",
                "nats://route:$(ROUTE_PASSWORD)@nats-2.nats:6222"]
          ports:
            - {name: clients, containerPort: 4222}
            - {name: routes, containerPort: 6222}
            - {name: health, containerPort: 8222}
          readinessProbe:
            httpGet: {path: /healthz, port: health}
            periodSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 64Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: config, mountPath: /etc/nats, readOnly: true}
      volumes:
        - name: config
          configMap: {name: nats}
---
apiVersion: v1
kind: Service
metadata: {name: nats}
spec:
  clusterIP: None
  # The nodes look for each other as they start.
  publishNotReadyAddresses: true
  selector: {app: nats}
  ports:
    - {name: clients, port: 4222, targetPort: clients}
    - {name: routes, port: 6222, targetPort: routes}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: nats}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app: nats}
