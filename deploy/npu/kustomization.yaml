# The rule in nfd/ is applied by itself, as it needs Node Feature Discovery's CRD.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - rbac.yaml
  - webhook.yaml
