apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: classifier-0-of-3
  labels: {stillwatch/service: classifier, stillwatch/shards: "3"}
spec:
  selector:
    matchLabels: {app: classifier-0-of-3}
  template:
    metadata:
      labels: {app: classifier-0-of-3, stillwatch/shard: "0", stillwatch/shards: "3"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: classifier-1-of-3
  labels: {stillwatch/service: classifier, stillwatch/shards: "3"}
spec:
  selector:
    matchLabels: {app: classifier-1-of-3}
  template:
    metadata:
      labels: {app: classifier-1-of-3, stillwatch/shard: "1", stillwatch/shards: "3"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: classifier-2-of-3
  labels: {stillwatch/service: classifier, stillwatch/shards: "3"}
spec:
  selector:
    matchLabels: {app: classifier-2-of-3}
  template:
    metadata:
      labels: {app: classifier-2-of-3, stillwatch/shard: "2", stillwatch/shards: "3"}
