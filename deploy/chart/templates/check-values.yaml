{{- /* What values.schema.json cannot say in words that help. */ -}}
{{- if not .Values.image }}
{{- fail "image is empty: set it to the gateway's image" }}
{{- end }}
{{- if not .Values.config }}
{{- fail "config is empty: give it with --set-file config=tower.toml" }}
{{- end }}
{{- if not (include "tower.publicUrl" .) }}
{{- fail "config: public_url must be an http or https address" }}
{{- end }}
{{- $settings := regexReplaceAll `(?m)^\s*#.*` (include "tower.givenConfig" .) "" }}
{{- $top := regexSplit `(?m)^\s*\[` $settings 2 | first }}
{{- with regexFind `(?m)^\s*(listen|database|replica_url)\s*=` $top }}
{{- fail (printf "config: remove %s, which the chart sets" (regexFind `\w+` .)) }}
{{- end }}
{{- with regexFind `\b(client_secret|secret_key|signing_key|secret|token)\s*=\s*["']` $settings }}
{{- $key := regexFind `\w+` . }}
{{- fail (printf "config: %s would be readable in a ConfigMap: put it in one of `secrets` and write %s = { file = \"name\" }" $key $key) }}
{{- end }}
{{- /* As a table, an inline table or a dotted key. */}}
{{- if regexMatch `(\.slack\s*\][^\[]*|\bslack\s*=\s*\{[^}]*|\bslack\.)\burl\s*=\s*["']` $settings }}
{{- fail "config: Slack's url is a secret: put it in one of `secrets` and write url = { file = \"name\" }" }}
{{- end }}
{{- if and .Values.requireNamespace (ne .Values.requireNamespace .Release.Namespace) }}
{{- fail (printf "these values are for the namespace %s, where the policies expect the gateway: pass -n %s" .Values.requireNamespace .Values.requireNamespace) }}
{{- end }}
{{- if and (gt (int .Values.replicas) 1) (not .Values.postgres.secretName) }}
{{- fail "SQLite serves one replica: set postgres.secretName, or replicas=1" }}
{{- end }}
