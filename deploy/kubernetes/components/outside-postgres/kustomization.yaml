# Leaves PostgreSQL out. The `url` of the secret `database` names your own server.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - patch: |
      $patch: delete
      apiVersion: v1
      kind: Any
      metadata: {name: any}
    target: {labelSelector: app=postgres}
  # PostgreSQL's port at any address. Add `to` in your overlay to narrow it.
  - patch: |
      - {op: remove, path: /spec/egress/0/to}
    target: {kind: NetworkPolicy, name: registry}
