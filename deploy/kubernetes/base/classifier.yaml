# A StatefulSet for each shard, so that its replicas restart in turn and go to different nodes.
# ../pods/classifier.yaml has the rest.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: classifier-0-of-2
  labels: {stillwatch/service: classifier, stillwatch/shards: "2"}
spec:
  selector:
    matchLabels: {app: classifier-0-of-2}
  template:
    metadata:
      labels: {app: classifier-0-of-2, stillwatch/shard: "0", stillwatch/shards: "2"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: classifier-1-of-2
  labels: {stillwatch/service: classifier, stillwatch/shards: "2"}
spec:
  selector:
    matchLabels: {app: classifier-1-of-2}
  template:
    metadata:
      labels: {app: classifier-1-of-2, stillwatch/shard: "1", stillwatch/shards: "2"}
---
apiVersion: v1
kind: Service
metadata: {name: classifier}
spec:
  clusterIP: None
  selector: {stillwatch/service: classifier}
  ports:
    - {name: grpc, port: 50051, targetPort: grpc}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: classifier}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {stillwatch/service: classifier}
