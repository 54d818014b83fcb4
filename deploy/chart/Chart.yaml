apiVersion: v2
name: tower
description: The Tower gateway - break-glass debug access for Kubernetes
type: application
version: 0.1.0
appVersion: 0.1.0
# The pause before a pod stops is the kubelet's own `sleep` action, since the image has no shell.
kubeVersion: ">=1.30.0-0"
