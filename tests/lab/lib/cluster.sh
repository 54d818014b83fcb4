# A one-node cluster as seen from outside, and the apps on it. `node` is its inside.
# shellcheck shell=bash

start_cluster() {
  local cluster=$1 dir=$state/$1 address
  address=$(node_address "$cluster")
  mkdir -p "$dir"
  (cd "$dir" && make_certificates "$address") 2>> "$state/logs/$cluster.log"
  local token
  token=$(secret)
  echo "$token,admin,admin,system:masters" > "$dir/tokens.csv"
  kubeconfig "$cluster" "$token" default > "$dir/admin.conf"
  kubeconfig "$cluster" "$token" argocd > "$dir/argocd.conf"
  start_node "$cluster" "$address"
  publish ".clusters.$cluster" "$(jq -n --arg dir "$dir" --arg server "https://$address:443" \
    --arg tier "${cluster_tier[$cluster]}" --arg subject "system:serviceaccount:tower:gateway-$cluster" \
    '{kubeconfig: "\($dir)/admin.conf", gateway_kubeconfig: "\($dir)/gateway.conf", $subject, $server, $tier}')"
}

# start_node CLUSTER ADDRESS
start_node() {
  make_cgroups "$node_prefix-$1" > "$state/$1/cgroups"
  start_isolated "$1" "$node_prefix-$1" env NAME="$1" PARTS="$node_parts" DIR="$state/$1" LOGS="$state/logs" \
    ADDRESS="$2" PODS="$(pod_network "$1")" REGISTRY="$registry" CNI_BIN="$tools/lib/cni" "$here/node"
}

make_certificates() {
  local new=(openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 365)
  "${new[@]}" -keyout ca.key -out ca.crt -subj /CN=lab-ca
  # rustls refuses a CA certificate as a server's own, so the server gets a leaf. Tests reach it through
  # proxies on loopback.
  "${new[@]}" -keyout tls.key -out tls.crt -subj /CN=apiserver -CA ca.crt -CAkey ca.key \
    -addext basicConstraints=CA:FALSE \
    -addext "subjectAltName=IP:$1,IP:10.96.0.1,IP:127.0.0.1,DNS:localhost,DNS:kubernetes.default.svc"
  openssl ecparam -name prime256v1 -genkey -noout -out sa.key
}

# kubeconfig CLUSTER TOKEN NAMESPACE. It is JSON, which is also YAML, so that tests can edit it.
kubeconfig() {
  jq -n --arg name "$1" --arg token "$2" --arg namespace "$3" --arg server "https://$(node_address "$1"):443" \
    --arg ca "$(base64 -w0 "$state/$1/ca.crt")" '{
      apiVersion: "v1", kind: "Config", "current-context": $name,
      clusters: [{$name, cluster: {$server, "certificate-authority-data": $ca}}],
      users: [{$name, user: {$token}}],
      contexts: [{$name, context: {cluster: $name, user: $name, $namespace}}]
    }'
}

# The gateway's ServiceAccount starts with no rights. The policies chart gives it its standing ones.
prepare_cluster() {
  local token
  await "$1" "the API server of $1" kube "$1" get --raw /readyz
  kube "$1" create namespace tower > /dev/null
  kube "$1" label namespace tower pod-security.kubernetes.io/enforce=restricted > /dev/null
  kube "$1" -n tower create serviceaccount "gateway-$1" > /dev/null
  token=$(kube "$1" -n tower create token "gateway-$1" --duration 8760h)
  kubeconfig "$1" "$token" default > "$state/$1/gateway.conf"
}

# render CLUSTER FILE
render() {
  sed -e "s|@ENV@|$1|g" -e "s|@TIER@|${cluster_tier[$1]}|g" \
    -e "s|@APP_IMAGE@|$(fact .app_image)|g" -e "s|@STATE@|$state/$1|g" "$here/manifests/$2"
}

deploy_apps() {
  local repository=$state/$1/shop
  git init -q -b main "$repository"
  render "$1" shop/api.yaml > "$repository/api.yaml"
  git -C "$repository" add .
  git -C "$repository" -c user.name=lab -c user.email=lab@example.com -c commit.gpgsign=false commit -qm "Release 1.4.2"
  local file
  for file in shop/environment.yaml "$1.yaml"; do render "$1" "$file" | kube "$1" apply -f - > /dev/null; done
}

await_apps() {
  issue_argocd_tokens "$1"
  await "argocd-$1" "Argo CD to deploy shop on $1" kube "$1" -n "shop-$1" get deployment api
  await "$1" "the api pods of $1" kube "$1" -n "shop-$1" rollout status deployment/api --timeout 5s
  await "$1" "the other pods of $1" kube "$1" wait pods --all-namespaces --selector 'lab!=broken' \
    --for condition=Ready --timeout 5s
}
