# The services around the clusters. Those that a browser never sees stay on the lab's own network.
# shellcheck shell=bash

start_registry() {
  mkdir "$state/registry"
  start_isolated registry tower-lab crane registry serve --address "$registry" --disk "$state/registry"
  await registry "the registry" answers "http://$registry/v2/"
  publish_text .registry "$registry"
}

store_admin() { mc --config-dir "$state/mc" --quiet "$@" > /dev/null; }

# The bucket is made by the script that operators use.
start_store() {
  local endpoint=http://$services_address:9000 admin_secret key_secret
  admin_secret=$(secret)
  key_secret=$(secret)
  start_isolated minio tower-lab env MINIO_ROOT_USER=admin MINIO_ROOT_PASSWORD="$admin_secret" MINIO_BROWSER=off \
    MINIO_UPDATE=off minio server --quiet --certs-dir "$state/minio-certs" --address "$services_address:9000" "$state/minio"
  await minio MinIO store_admin alias set lab "$endpoint" admin "$admin_secret"
  await minio MinIO store_admin ready lab
  MC_CONFIG_DIR=$state/mc TOWER_SECRET_KEY=$key_secret "$root/deploy/bucket/minio.sh" lab tower-recordings > /dev/null
  publish .store "$(jq -n --arg endpoint "$endpoint" --arg secret_key "$key_secret" --arg admin_secret_key "$admin_secret" \
    '{$endpoint, region: "us-east-1", bucket: "tower-recordings", access_key: "tower", $secret_key,
      admin_access_key: "admin", $admin_secret_key}')"
}

start_postgres() {
  local password
  password=$(secret)
  mkdir "$state/postgres"
  echo "$password" > "$state/postgres/password"
  start_isolated postgres tower-lab "$here/postgres" "$tools" "$state/postgres" "$services_address"
  await postgres PostgreSQL pg_isready --host "$services_address"
  publish_text .postgres "postgres://tower:$password@$services_address:5432/postgres"
}

start_identity_provider() {
  local issuer=http://localhost:$oidc_port client_secret
  client_secret=$(secret)
  require_free_port "$oidc_port"
  start oidc env CLIENT_SECRET="$client_secret" node "$here/identity-provider.js" "$issuer"
  await oidc "the identity provider" answers "$issuer/.well-known/openid-configuration"
  publish .oidc "$(jq -n --arg issuer "$issuer" --arg client_secret "$client_secret" '{$issuer, client_id: "tower", $client_secret}')"
}

start_log() {
  local url=http://localhost:$log_port dir=$state/log script=stand-in-log.js
  stop log
  require_free_port "$log_port"
  mkdir -p "$dir"
  [ -z "${TOWER_LAB_REKOR:-}" ] || script=real-log.js
  start log node "$here/$script" --port "$log_port" --dir "$dir"
  await log "the transparency log" curl --noproxy '*' -sS -o /dev/null "$url/"
  publish_text .trusted_root "$dir/trusted_root.json"
  publish .log "$(jq -n --arg url "$url" --arg rekor "${TOWER_LAB_REKOR:-}" '{$url, version: 2, real: ($rekor != "")}')"
}

make_signing_key() {
  openssl genpkey -algorithm EC -pkeyopt ec_paramgen_curve:P-256 -out "$state/signer.key"
  openssl pkey -in "$state/signer.key" -pubout -out "$state/signer.pub"
  publish_text .signing_key "$state/signer.key"
  publish_text .signer_key "$state/signer.pub"
}
