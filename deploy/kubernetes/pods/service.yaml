apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      securityContext: {runAsUser: 10001, runAsGroup: 10001, fsGroup: 10001}
      containers:
        - name: stillwatch
          image: stillwatch:0.1.0
          envFrom:
            - configMapRef: {name: settings}
          env:
            - name: NATS_PASSWORD
              valueFrom:
                secretKeyRef: {name: nats, key: password}
            - name: STILLWATCH_NATS_URL
              value: "nats://stillwatch:$(NATS_PASSWORD)@nats-0.nats:4222,\
                nats://stillwatch:$(NATS_PASSWORD)@nats-1.nats:4222,\
                nats://stillwatch:$(NATS_PASSWORD)@nats-2.nats:4222"
            - name: STILLWATCH_INTERNAL_TOKEN
              valueFrom:
                secretKeyRef: {name: internal, key: token, optional: true}
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 9090}
          # Over HTTP, since a gRPC probe cannot speak a gateway's TLS.
          # /healthz passes during an outage of NATS or the database, which no restart would fix.
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            readOnlyRootFilesystem: true
          volumeMounts:
            - {name: scratch, mountPath: /tmp}
      volumes:
        # Numba's compiled code, and on a gateway the videos that are being screened.
        - {name: scratch, emptyDir: {}}
