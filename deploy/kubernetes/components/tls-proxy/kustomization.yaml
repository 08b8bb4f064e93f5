# States that an ingress or a mesh in front of the gateway ends TLS, so it needs no certificate.
# Keys then cross the cluster's network in the clear, unless that encrypts them.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

patches:
  - patch: |
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: gateway}
      spec:
        template:
          spec:
            containers:
              - name: stillwatch
                env:
                  - {name: STILLWATCH_TLS_PROXY, value: "true"}
                  - {name: STILLWATCH_TLS_CERT, $patch: delete}
                  - {name: STILLWATCH_TLS_KEY, $patch: delete}
                volumeMounts:
                  - {mountPath: /etc/stillwatch/tls, $patch: delete}
            volumes:
              - {name: tls, $patch: delete}
    target: {kind: Deployment, name: gateway}
  - patch: |
      - {op: add, path: /spec/ports/0/appProtocol, value: kubernetes.io/h2c}
    target: {kind: Service, name: gateway|gateway-replicas}
  - patch: |
      - {op: replace, path: /spec/ports/1/appProtocol, value: http}
    target: {kind: Service, name: gateway}
