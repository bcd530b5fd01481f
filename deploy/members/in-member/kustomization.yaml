# For each member: the ServiceAccount that the hub uses, the webhook and the agent.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../operator
  - ../../colocation
  - ../../kubelet-proxy
  - ../../npu
  - ../../webhook
  - ../../agent
patches:
  # The Lease is the hub's, so the webhook runs without it, and therefore as one replica.
  - target: {kind: Deployment, name: headroom}
    patch: |
      - {op: replace, path: /spec/replicas, value: 1}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --controllers=webhook}
      - {op: add, path: /spec/template/spec/containers/0/args/-, value: --leader-elect=false}
  # That replica doesn't serve NPU admission.
  - patch: |
      $patch: delete
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: headroom-npu}
images:
  - name: headroom
    newName: headroom
    newTag: 0.1.0
