# Argo CD, one for each cluster.
# shellcheck shell=bash

start_argocd() {
  local kind
  for kind in Application AppProject ApplicationSet; do
    sed -e "s/@KIND@/$kind/" -e "s/@PLURAL@/${kind,,}s/" "$here/manifests/argocd-crd.yaml"
  done | kube "$1" apply -f - > /dev/null
  await "$1" "Argo CD's resource types" kube "$1" wait crd --all --for condition=Established
  kube "$1" apply -f "$here/manifests/argocd.yaml" > /dev/null
  start_isolated "argocd-$1" "tower-$1" env KUBECONFIG="$state/$1/argocd.conf" "$here/argocd"
}

# Tower's token may read applications and delete their pods; see manifests/argocd.yaml.
issue_argocd_tokens() {
  local url password admin token
  url=http://$(node_address "$1"):8080
  await "argocd-$1" "Argo CD on $1" answers "$url/api/version"
  password=$(kube "$1" -n argocd get secret argocd-initial-admin-secret -o 'jsonpath={.data.password}' | base64 -d)
  admin=$(post_for_token "$url/api/v1/session" -d "{\"username\": \"admin\", \"password\": \"$password\"}")
  token=$(post_for_token "$url/api/v1/account/tower/token" -H "Authorization: Bearer $admin" -d '{}')
  publish ".clusters.$1.argocd" "$(jq -n --arg url "$url" --arg token "$token" '{$url, $token}')"
}

post_for_token() {
  curl --noproxy '*' -fsS --retry 5 --retry-all-errors -H 'Content-Type: application/json' "$@" | jq -er .token
}
