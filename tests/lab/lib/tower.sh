# Tower itself in the lab: the policies on each cluster, and the gateway.
# A `$name` in single quotes is jq's.
# shellcheck shell=bash disable=SC2016

# upgrade_policies CLUSTER FILTER JSON: installs the chart with what a jq filter makes of its values now and of $given.
upgrade_policies() (
  flock 9
  local helm=(helm --kubeconfig "$state/$1/admin.conf" --namespace tower) values={}
  if "${helm[@]}" status tower-policies &> /dev/null; then
    values=$("${helm[@]}" get values tower-policies --output json)
  fi
  values=$(jq --argjson given "$3" "$2" <<< "$values")
  "${helm[@]}" upgrade --install tower-policies "$root/policies" --values - --history-max 2 --force-conflicts \
    <<< "$values" > /dev/null
) 9> "$state/$1/chart.lock"

# Stands in for the pull request that adds an approver. Each value in the lines is also JSON.
list_passkey() {
  local line lines='' entry
  if [ -t 0 ]; then step "Paste the lines from Tower's Passkeys page"; fi
  while read -r line || [ -n "$line" ]; do
    lines+=$line$'\n'
    if [[ $line = breakGlass:* ]]; then break; fi
  done
  entry=$(jq -Rne '[inputs | capture("^(- )?(?<key>\\w+): (?<value>.*)") | .value |= fromjson] | from_entries |
    select(has("name") and has("publicKey") and has("breakGlass"))' <<< "$lines" 2> /dev/null) ||
    fail "expected the lines from Tower's Passkeys page, from \`- name:\` to \`breakGlass:\`"
  upgrade_policies prod '.signedApprovals.approvers |= (. // [] | map(select(.publicKey != $given.publicKey))) + [$given]' \
    "$entry"
  step "The passkey of $(jq -r .name <<< "$entry") is listed on prod"
}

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
    # Passkeys that have been listed stay listed.
    upgrade_policies "$cluster" '$given + {signedApprovals: (.signedApprovals // {})} |
      if .clusterName == "prod" then .signedApprovals.namespaces |= (. + ["ledger-prod"] | unique) end' "$(cat "$values")"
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
