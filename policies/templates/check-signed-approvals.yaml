{{- /* What values.schema.json cannot say of signedApprovals in words that help. */ -}}
{{- $signed := include "tower.signedApprovals" . | fromJson }}
{{- if and $signed.namespaces (not .Values.clusterName) }}
{{- fail "signedApprovals needs clusterName, which every approver signs: set it to this cluster's name in the gateway's config" }}
{{- end }}
{{- if and (or $signed.namespaces $signed.approvers) (ne .Values.engine "builtin") }}
{{- fail "signedApprovals needs engine=builtin" }}
{{- end }}
{{- $keys := dict }}
{{- range $signed.approvers }}
{{- $who := printf "signedApprovals.approvers: %s" .name }}
{{- if not (regexMatch "^https?://[^#\\s]+#[^\\x00-\\x1f]*[^\\x00-\\x20]$" .account) }}
{{- fail (printf "%s: account must be the identity provider's issuer, then #, then the subject, in quotes" $who) }}
{{- end }}
{{- if not (regexMatch "^MFkwEwYHKoZIzj0CAQYIKoZIzj0DAQcDQgAE[-_A-Za-z0-9]{85}[AQgw]$" .publicKey) }}
{{- fail (printf "%s: publicKey is not a P-256 key in base64url: copy it again from the passkey page in Tower" $who) }}
{{- end }}
{{- if not (regexMatch "^[-_A-Za-z0-9]+$" .credentialId) }}
{{- fail (printf "%s: credentialId is not base64url: copy it again from the passkey page in Tower" $who) }}
{{- end }}
{{- if or (not (regexMatch "^(https://[-a-z0-9.]+|http://([-a-z0-9.]+[.])?localhost)(:[0-9]+)?$" .origin)) (regexMatch "^https:.*:443$" .origin) }}
{{- fail (printf "%s: origin must be Tower's address as a browser shows it, with https and no path, such as https://tower.example" $who) }}
{{- end }}
{{- if hasKey $keys .publicKey }}
{{- fail (printf "%s: this publicKey is listed already, for %s: give one entry all of its apps" $who (get $keys .publicKey)) }}
{{- end }}
{{- $_ := set $keys .publicKey .name }}
{{- end }}
{{- if gt (len (toJson $signed.approvers)) 90000 }}
{{- fail "signedApprovals.approvers is too long for one CEL expression: keep it under 90,000 characters, about 200 passkeys" }}
{{- end }}
