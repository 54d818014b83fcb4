---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: @PLURAL@.argoproj.io}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: @KIND@, plural: @PLURAL@}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
