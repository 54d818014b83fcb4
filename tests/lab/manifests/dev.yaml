# A preview is Ground on a Ground cluster, even though it declares Flight.
apiVersion: v1
kind: Namespace
metadata:
  name: shop-pr-42
  labels:
    tower-breakglass/app: shop
    tower-breakglass/env: pr-42
    tower-breakglass/owner: shop-team
    tower-breakglass/tier: flight
    tower-breakglass/preview: "true"
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api, namespace: shop-pr-42}
spec:
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api, app.kubernetes.io/version: 1.5.0-pr42}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsUser: 1000, runAsGroup: 1000}
      containers:
        - name: app
          image: @APP_IMAGE@
          command: [sh, -c, "echo ok > /tmp/index.html; trap exit TERM; httpd -f -p 8080 -h /tmp & wait"]
