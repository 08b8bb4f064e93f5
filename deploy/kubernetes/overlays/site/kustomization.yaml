# Copy this folder, and make it your own.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stillwatch

resources:
  - ../../base
  - receivers.yaml

# Any of ../../components/gabor-groups, outside-postgres, three-shards and tls-proxy.
components: []

images:
  - {name: stillwatch, newName: registry.example.com/stillwatch, newTag: 0.1.0}

configMapGenerator:
  # Any setting from docs/reference/settings.md can go here.
  - name: settings
    behavior: merge
    literals:
      - STILLWATCH_DAILY_FALSE_ALERTS=10

patches:
  # Where the cameras are.
  - patch: |
      - op: replace
        path: /spec/egress
        value:
          - to: [{ipBlock: {cidr: 192.168.20.0/24}}]
            ports: [{port: 554}]
    target: {kind: NetworkPolicy, name: cameras}
