# The fault to find: the pods are ready, yet checkout fails, because settings.json still names the cache's old Service.
apiVersion: v1
kind: ConfigMap
metadata: {name: api-settings}
data:
  settings.json: |
    {"currency": "EUR", "cache": "cart-cache.shop-@ENV@.svc.cluster.local:8080"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: api-code}
data:
  index.html: |
    {"service": "shop api", "routes": ["/healthz", "/cgi-bin/checkout"]}
  healthz: |
    ok
  checkout: |
    #!/bin/sh
    cache=$(sed 's/.*"cache": "\([^"]*\)".*/\1/' /etc/shop/settings.json)
    if cart=$(wget -qO- "http://$cache/cart" 2>&1); then
      printf 'Content-Type: application/json\r\n\r\n{"cart": %s}\n' "$cart"
    else
      echo "$(date -Iseconds) checkout: $cart" >> /var/shop/errors.log
      printf 'Status: 502 Bad Gateway\r\nContent-Type: application/json\r\n\r\n'
      printf '{"error": "cart unavailable", "upstream": "%s"}\n' "$cache"
    fi
---
apiVersion: v1
kind: Service
metadata: {name: api}
spec:
  clusterIP: None
  selector: {app: api}
  ports: [{name: http, port: 8080}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: api}
spec:
  replicas: 2
  selector: {matchLabels: {app: api}}
  template:
    metadata:
      labels: {app: api, app.kubernetes.io/version: 1.4.2}
    spec:
      terminationGracePeriodSeconds: 2
      securityContext: {runAsNonRoot: true, runAsUser: 1000, runAsGroup: 1000}
      containers:
        - name: app
          image: @APP_IMAGE@
          command: [sh, -c, "trap exit TERM; httpd -f -p 8080 -h /srv & wait"]
          ports: [{name: http, containerPort: 8080}]
          env:
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: PAYMENTS_KEY, valueFrom: {secretKeyRef: {name: api-credentials, key: payments-key}}}
          readinessProbe: {httpGet: {path: /healthz, port: http}, periodSeconds: 2, timeoutSeconds: 10}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: code, mountPath: /srv, readOnly: true}
            - {name: settings, mountPath: /etc/shop, readOnly: true}
            - {name: credentials, mountPath: /etc/credentials, readOnly: true}
            - {name: data, mountPath: /var/shop}
      volumes:
        - name: code
          configMap:
            name: api-code
            items:
              - {key: index.html, path: index.html}
              - {key: healthz, path: healthz}
              - {key: checkout, path: cgi-bin/checkout, mode: 0555}
        - {name: settings, configMap: {name: api-settings}}
        - {name: credentials, secret: {secretName: api-credentials}}
        - {name: data, emptyDir: {}}
