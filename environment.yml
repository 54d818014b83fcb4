# The programs that the lab and the checks run. `cargo xtask` installs them under ~/.cache/tower/env.
channels:
  - conda-forge
dependencies:
  - actionlint=1.7
  - argocd-cli=3.4
  - cargo-deny=0.19
  - cni-plugins=1.3
  - coredns=1.8
  - cosign=3.0
  - crane=0.21
  - etcd=3.4
  - jq=1.8
  - kubernetes-client=1.34
  - kubernetes-helm=4.2
  - kubernetes-node=1.34
  - kubernetes-server=1.34
  - kyverno-cli=1.17
  - lychee=0.23
  - minio-client=2025.08
  - minio-server=2025.01
  - openssl=3
  - postgresql=18
  - prometheus=2.34
  - redis-server=8
  - runc=1.4
  - shellcheck=0.11
  - sqlite=3
  - ttyd=1.7
