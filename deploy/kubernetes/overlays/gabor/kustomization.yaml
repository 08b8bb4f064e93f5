# A new site that uses the `gabor` recognizer, with its channels spread over groups of encoders.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stillwatch

resources:
  - ../../base

components:
  - ../../components/gabor-groups

configMapGenerator:
  - name: settings
    behavior: merge
    literals:
      - STILLWATCH_RECOGNIZER=gabor
