# Tower itself in the lab: the policies on each cluster, and the gateway.
# shellcheck shell=bash

install_policies() {
  step "Installing the policies"
  local cluster values
  exec 8> "$run/policies.lock"
  flock 8
  for cluster in "${clusters[@]}"; do
    values=$state/$cluster/policies-values.json
    # The one that is missing is for tests of a pull that fails.
    { sort -u "$state/debug-images"; printf '%s/missing@sha256:%064d\n' "$registry" 0; } |
      jq -Rn --arg tier "${cluster_tier[$cluster]}" --arg name "gateway-$cluster" \
      --arg image "$(fact .gateway_image)" --arg clusterName "$cluster" --arg url "http://localhost:$gateway_port" \
      '{$tier, $clusterName, gateway: {serviceAccount: {namespace: "tower", $name}, $url}, debugImages: [inputs],
        reaper: {$image}, denyEphemeralContainers: true}' > "$values"
    helm --kubeconfig "$state/$cluster/admin.conf" upgrade --install tower-policies "$root/policies" \
      --namespace tower --values "$values" --history-max 2 --force-conflicts > /dev/null
    publish_text ".clusters.$cluster.policies_values" "$values"
  done
  # Only now, when both clusters admit them.
  publish_text .debug_image "$(tail -n 1 "$state/debug-images")"
  publish_text .toolbox_image "$(cat "$state/toolbox-image")"
  publish_text .released_debug_image "$(cat "$state/released-debug-image")"
  exec 8>&-
}

start_gateway() {
  step "Starting the gateway"
  local dir=$state/gateway url=http://localhost:$gateway_port
  stop gateway
  require_free_port "$gateway_port"
  mkdir -p "$dir"
  install "$built/tower" "$dir/tower"
  TOWER_LAB_JSON=$state/lab.json node "$here/write-config.js" "$gateway_port" "$dir/tower.toml"
  start gateway "$dir/tower" serve --config "$dir/tower.toml"
  await gateway "the gateway" answers "$url/readyz"
  publish_text .url "$url"
  publish_text .tower "$dir/tower"
  publish_text .config "$dir/tower.toml"
  publish .gateway_pid "$(cut -d ' ' -f 1 "$run/gateway.pid")"
}
