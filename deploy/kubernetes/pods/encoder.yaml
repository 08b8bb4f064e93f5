apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: stillwatch
          args: [serve, encoder]
          resources:
            requests: {cpu: 500m, memory: 384Mi}
            limits: {memory: 2Gi}
