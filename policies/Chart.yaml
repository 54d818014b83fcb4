apiVersion: v2
name: tower-policies
description: What each of Tower's target clusters needs - RBAC, admission policies and the TTL backstop
type: application
version: 0.1.0
appVersion: 0.1.0
# ValidatingAdmissionPolicy is generally available from 1.30.
kubeVersion: ">=1.30.0-0"
