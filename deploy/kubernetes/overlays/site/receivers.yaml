# Where the registry may send events. Replace these examples with your own addresses.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: receivers}
spec:
  podSelector:
    matchLabels: {app: registry}
  policyTypes: [Egress]
  egress:
    # A webhook outside the cluster.
    - to: [{ipBlock: {cidr: 192.0.2.10/32}}]
      ports: [{port: 443}]
    # An MQTT broker inside it, by its pods' port.
    - to: [{namespaceSelector: {matchLabels: {stillwatch/may-receive: "true"}}}]
      ports: [{port: 8883}]
