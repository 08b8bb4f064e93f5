apiVersion: apps/v1
kind: StatefulSet
metadata: {name: any}
spec:
  replicas: 2
  serviceName: classifier
  podManagementPolicy: Parallel
  template:
    metadata:
      labels: {stillwatch/service: classifier}
    spec:
      containers:
        - name: stillwatch
          args: [serve, classifier]
          env:
            - name: SHARD
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['stillwatch/shard']"}
            - name: SHARDS
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['stillwatch/shards']"}
            - {name: STILLWATCH_SHARD, value: $(SHARD)/$(SHARDS)}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 2Gi}
