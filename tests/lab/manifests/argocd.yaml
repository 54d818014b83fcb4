apiVersion: v1
kind: Namespace
metadata: {name: argocd}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data:
  accounts.tower: apiKey
  # Fewer watches keep an idle lab idle.
  resource.inclusions: |
    - apiGroups: ["", apps]
      kinds: [Pod, Service, ConfigMap, Deployment, ReplicaSet, StatefulSet, DaemonSet, ControllerRevision]
      clusters: ["*"]
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-rbac-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data:
  policy.csv: |
    p, role:tower, applications, get, default/*, allow
    p, role:tower, applications, delete/*/Pod/*/*, default/*, allow
    g, tower, role:tower
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
