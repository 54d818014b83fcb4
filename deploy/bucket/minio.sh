#!/bin/bash
# Makes Tower's locked bucket on MinIO, and the key `tower`, which can only put and get. It is safe to run again.
# Usage: TOWER_SECRET_KEY=... minio.sh MC_ALIAS BUCKET
set -euo pipefail
alias=${1:?give an mc alias with admin rights} bucket=${2:?give a bucket name}
: "${TOWER_SECRET_KEY:?set it to the secret of the new key}"

# For an alias that it does not know, `mc mb` would make a local folder.
mc alias list "$alias" > /dev/null
mc mb --ignore-existing --with-lock "$alias/$bucket"
mc retention set --default compliance 365d "$alias/$bucket"
mc admin policy create "$alias" "$bucket-put-and-get" <(sed "s/BUCKET/$bucket/" "$(dirname "$0")/key-policy.json")
# On standard input, the secret stays out of the process list.
printf '%s\n' tower "$TOWER_SECRET_KEY" | mc admin user add "$alias"
mc admin policy attach "$alias" "$bucket-put-and-get" --user tower
