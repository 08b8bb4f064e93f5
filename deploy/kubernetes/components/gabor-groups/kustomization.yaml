# Spreads the 40 Gabor channels over two groups of encoders, which work on each face side by side.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - workloads

patches:
  # With no channels named, it would take a share of the groups' work and load all 40 bases.
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: encoder}
      spec:
        template:
          spec:
            containers:
              - name: stillwatch
                env:
                  - {name: STILLWATCH_CHANNELS, value: "sface,onnx,lpq,hog,pixels"}
    target: {kind: Deployment, name: encoder}
