# Prints each grant in a cluster's audit log that no entry of Tower's audit log explains. See docs/siem.md.
#
#   jq -nc -f unexplained-grants.jq --arg cluster NAME --arg gateway USER --slurpfile tower audit.jsonl CLUSTER_LOG

def prefix: "tower-breakglass-";
def seconds: .[:19] + "Z" | fromdateiso8601;

# How far the two clocks may differ, the longest that a start may take, and the longest that a clean-up's grant may.
def skew: 5;
def start_seconds: 600;
def cleanup_seconds: 60;

def is_dry_run: .requestURI | sub("^[^?]*[?]?"; "") | split("&") | any(. == "dryRun=All");

# A binding that the gateway made, or one that is named like a grant.
def is_grant:
  .objectRef.resource == "rolebindings" and .responseStatus.code == 201 and (is_dry_run | not)
  and ((.impersonatedUser // .user).username == $gateway or (.objectRef.name // "" | startswith(prefix)));

# From the entries about one grant, the spans of time in which Tower had a reason to make it in this namespace.
def spans($namespace):
  (map(select(.action == "session.cleaned_up").at | seconds) | first // infinite) as $cleaned_up
  | select(any(.details.cluster == $cluster and .details.namespace == $namespace))
  | .[]
  | (.at | seconds) as $at
  | if .action == "session.starting" then [$at, ([$at + start_seconds, $cleaned_up] | min)]
    elif .action | endswith(".cleanup_grant") then [$at - cleanup_seconds, $at + cleanup_seconds]
    else empty end;

(reduce $tower[] as $entry ({}; .[$entry.details.grant // prefix + ($entry.session // "")] += [$entry])) as $entries
| inputs
| select(is_grant)
| {at: .requestReceivedTimestamp, by: .user.username, from: .sourceIPs} + (.objectRef | {namespace, name})
| (.at | seconds) as $at
| .namespace as $namespace
| select([$entries[.name // ""] // [] | spans($namespace)] | any(.[0] - skew <= $at and $at <= .[1] + skew) | not)
