# Requests and limits come from `make bench ONLY=resources`; see docs/guides/deployment.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stillwatch

resources:
  - namespace.yaml
  - network.yaml
  - nats.yaml
  - postgres.yaml
  - gateway.yaml
  - extractor.yaml
  - encoder.yaml
  - fusion.yaml
  - classifier.yaml
  - registry.yaml

components:
  - ../pods

configMapGenerator:
  - name: nats
    files: [nats.conf]
  # Every service reads these. A change renames the ConfigMap, and so restarts the pods in turn.
  - name: settings
    literals:
      - STILLWATCH_HOST=0.0.0.0
      - STILLWATCH_METRICS_PORT=9090
