# Values under which `helm lint` renders the optional parts of deploy/chart.
image: registry.example.com/tower:1
config: |
  public_url = "https://tower.example.com"
secrets: [tower]
replicas: 2
postgres: { secretName: tower-database }
ingress: { enabled: true, className: nginx, tlsSecretName: tower-tls }
monitoring: { serviceMonitor: { enabled: true }, rules: { enabled: true }, dashboard: { enabled: true } }
