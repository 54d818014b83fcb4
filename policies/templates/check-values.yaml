{{- /* What values.schema.json cannot say in words that help. */ -}}
{{- $account := .Values.gateway.serviceAccount }}
{{- if and .Values.gateway.user (or $account.namespace $account.name) }}
{{- fail "set gateway.user or gateway.serviceAccount, not both" }}
{{- end }}
{{- if not (or .Values.gateway.user (and $account.namespace $account.name)) }}
{{- fail "say who the gateway is on this cluster: set gateway.user, or gateway.serviceAccount.namespace and .name" }}
{{- end }}
{{- if eq (include "tower.gateway" .) (include "tower.reaper" .) }}
{{- fail "the gateway cannot share the reaper's ServiceAccount: give it its own" }}
{{- end }}
{{- if not .Values.debugImages }}
{{- fail "debugImages is empty: list the image that the gateway's config has in debug.image" }}
{{- end }}
{{- range .Values.debugImages }}
{{- if not (regexMatch "^[^@\\s]+@sha256:[0-9a-f]{64}$" .) }}
{{- fail (printf "debugImages: %q is not pinned by digest: write it as repository@sha256:<64 hex digits>" .) }}
{{- end }}
{{- end }}
{{- if and (eq .Values.engine "kyverno") (ne .Values.tier "ground") }}
{{- fail "engine=kyverno is for Ground only: on Flight no webhook may stand between an engineer and an incident" }}
{{- end }}
{{- if and .Values.gateway.url (not .Values.clusterName) }}
{{- fail "gateway.url needs clusterName: set it to this cluster's name in the gateway's config" }}
{{- end }}
{{- $groups := .Values.execExemptions.groups }}
{{- range .Values.execExemptions.namespaces }}{{ $groups = concat $groups (.groups | default list) }}{{ end }}
{{- range $groups }}
{{- if has . (list "system:authenticated" "system:unauthenticated" "system:serviceaccounts") }}
{{- fail (printf "execExemptions: the group %q would exempt nearly everyone: name the users or a narrower group" .) }}
{{- end }}
{{- end }}
{{- if not (or .Values.reaper.enabled .Values.kyverno.cleanup) }}
{{- fail "nothing would remove an expired grant: set reaper.enabled or kyverno.cleanup" }}
{{- end }}
{{- if and .Values.reaper.enabled (not .Values.reaper.image) }}
{{- fail "reaper.image is empty: set it to the gateway's image, or use kyverno.cleanup and turn reaper.enabled off" }}
{{- end }}
{{- with .Values.kyverno.signature }}
{{- if and .enabled (not (and .issuer .subjectRegExp)) }}
{{- fail "kyverno.signature needs the issuer and the subjectRegExp of whoever signs the debug image" }}
{{- end }}
{{- end }}
