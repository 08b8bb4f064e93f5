# Nothing comes in or goes out, but for what the other policies allow.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]
---
# To any address, since clusters put their resolvers in different places.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: dns}
spec:
  podSelector: {}
  policyTypes: [Egress]
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: services}
spec:
  podSelector:
    matchExpressions: [{key: stillwatch/service, operator: Exists}]
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {stillwatch/may-scrape: "true"}}}]
      ports: [{port: 9090}]
  egress:
    - to: [{podSelector: {matchLabels: {app: nats}}}]
      ports: [{port: 4222}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: nats}
spec:
  podSelector:
    matchLabels: {app: nats}
  policyTypes: [Ingress, Egress]
  ingress:
    - from: [{podSelector: {matchExpressions: [{key: stillwatch/service, operator: Exists}]}}]
      ports: [{port: 4222}]
    - from: [{podSelector: {matchLabels: {app: nats}}}]
      ports: [{port: 6222}]
  egress:
    - to: [{podSelector: {matchLabels: {app: nats}}}]
      ports: [{port: 6222}]
---
# No receiver can be reached until an overlay says where it is, as overlays/site does.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: registry}
spec:
  podSelector:
    matchLabels: {app: registry}
  policyTypes: [Egress]
  egress:
    - to: [{podSelector: {matchLabels: {app: postgres}}}]
      ports: [{port: 5432}]
---
# The API and the console, for an application's namespace or an ingress controller's.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: clients}
spec:
  podSelector:
    matchLabels: {app: gateway}
  policyTypes: [Ingress]
  ingress:
    - from: [{namespaceSelector: {matchLabels: {stillwatch/may-call: "true"}}}]
      ports: [{port: 50051}, {port: 8080}]
---
# RTSP's usual ports, on private networks. overlays/site narrows this to one network.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: cameras}
spec:
  podSelector:
    matchLabels: {app: extractor}
  policyTypes: [Egress]
  egress:
    - to:
        - ipBlock: {cidr: 10.0.0.0/8}
        - ipBlock: {cidr: 172.16.0.0/12}
        - ipBlock: {cidr: 192.168.0.0/16}
      ports: [{port: 322}, {port: 554}, {port: 8554}]
