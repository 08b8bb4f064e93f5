# Fills in what the services' pods have in common. A workload asks for it with the label
# stillwatch/service, and names its container `stillwatch`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - path: classifier.yaml
    target: {kind: StatefulSet, labelSelector: stillwatch/service=classifier}
  - path: encoder.yaml
    target: {kind: Deployment, labelSelector: stillwatch/service=encoder}
  - path: service.yaml
    target: {kind: Deployment|StatefulSet, labelSelector: stillwatch/service}
  - path: confinement.yaml
    target: {kind: Deployment|StatefulSet}
  - path: autoscaler.yaml
    target: {kind: HorizontalPodAutoscaler}
