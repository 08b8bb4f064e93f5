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
          ports:
            - {name: grpc, containerPort: 50051}
            - {name: metrics, containerPort: 8080}
          # `liveness` holds through an outage of NATS or the database, which no restart would mend.
          startupProbe:
            grpc: {port: 50051, service: liveness}
            periodSeconds: 1
            failureThreshold: 120
          livenessProbe:
            grpc: {port: 50051, service: liveness}
            timeoutSeconds: 5
          readinessProbe:
            grpc: {port: 50051}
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
