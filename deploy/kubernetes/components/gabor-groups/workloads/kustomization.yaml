apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stillwatch

resources:
  - encoders.yaml

components:
  - ../../../pods
