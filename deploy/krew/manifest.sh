#!/bin/sh
# Prints the krew manifest for the client's archives in the current folder.
set -eu
repository=${1:?usage: manifest.sh REPOSITORY_URL TAG}
tag=${2:?usage: manifest.sh REPOSITORY_URL TAG}

cat << END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: tower
spec:
  version: $tag
  homepage: $repository
  shortDescription: Approved and recorded debug access to pods
  description: |
    Requests a debug session from a Tower gateway, waits for its approval,
    and opens its shell. It needs no Kubernetes credential.
  caveats: |
    Sign in first: kubectl tower login https://tower.example.com
  platforms:
END
for archive in kubectl-tower-"$tag"-*.tar.gz; do
  checksum=$(sha256sum "$archive")
  platform=${archive#kubectl-tower-"$tag"-}
  platform=${platform%.tar.gz}
  case $platform in
    windows-*) program=kubectl-tower.exe ;;
    *) program=kubectl-tower ;;
  esac
  cat << END
    - selector:
        matchLabels: { os: ${platform%-*}, arch: ${platform#*-} }
      uri: $repository/releases/download/$tag/$archive
      sha256: "${checksum%% *}"
      bin: $program
END
done
