# Three shards in place of two. Applying this leaves the old StatefulSets running, since kubectl
# deletes nothing: docs/guides/deployment.md says when to remove them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

resources:
  - workloads

patches:
  - patch: |
      $patch: delete
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: any}
    target: {kind: StatefulSet, labelSelector: stillwatch/shards=2}
