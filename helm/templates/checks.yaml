{{- /* Values that cannot go together. values.schema.json checks each alone, but cannot say what to do. */ -}}
{{- $kafka := .Values.kafka -}}
{{- $registry := .Values.schemaRegistry -}}
{{- $store := .Values.store -}}
{{- $predictors := .Values.predictors -}}
{{- $topics := .Values.topics -}}

{{- if not $kafka.bootstrapServers }}
  {{- fail "Set kafka.bootstrapServers to a broker's host:port." }}
{{- end }}
{{- if and (or $kafka.tls.ca.secret $kafka.tls.client.secret) (not $kafka.tls.enabled) }}
  {{- fail "kafka.tls names a Secret, but is off: set kafka.tls.enabled=true." }}
{{- end }}
{{- range $name, $user := dict "kafka.sasl" $kafka.sasl "schemaRegistry" $registry }}
  {{- if and $user.secret (eq (empty $user.username) (empty $user.usernameKey)) }}
    {{- fail (printf "%s.secret needs exactly one of %s.username and %s.usernameKey." $name $name $name) }}
  {{- end }}
  {{- if and (or $user.username $user.usernameKey) (not $user.secret) }}
    {{- fail (printf "%s has a user, but no password: name its Secret in %s.secret." $name $name) }}
  {{- end }}
{{- end }}
{{- $isOidc := eq $kafka.sasl.mechanism "OAUTHBEARER" }}
{{- if and (or $isOidc $kafka.sasl.token.url) (not (and $isOidc $kafka.sasl.token.url $kafka.sasl.secret)) }}
  {{- fail "kafka.sasl.mechanism=OAUTHBEARER, kafka.sasl.token.url and kafka.sasl.secret go together." }}
{{- end }}
{{- $isIam := eq $kafka.sasl.mechanism "AWS_MSK_IAM" }}
{{- if and (or $isIam $kafka.sasl.awsRegion) (or $kafka.sasl.secret (not (and $isIam $kafka.sasl.awsRegion $kafka.tls.enabled))) }}
  {{- fail "kafka.sasl.mechanism=AWS_MSK_IAM, kafka.sasl.awsRegion and kafka.tls.enabled go together, with no kafka.sasl.secret." }}
{{- end }}
{{- if and (not $registry.url) (or $registry.secret $registry.tls.ca.secret $registry.tls.client.secret (eq ((.Values.config.predictions).encoding | default "") "avro")) }}
  {{- fail "The schema registry's Secrets, and predictions in Avro, need schemaRegistry.url." }}
{{- end }}
{{- range $name, $_ := (.Values.config.kafka | default dict).properties }}
  {{- if regexMatch "(?i)password|passphrase|secret|jaas|key[._]pem" $name }}
    {{- fail (printf "config.kafka.properties has %q, which would put a secret in a ConfigMap. Keep all the properties in a Secret, as JSON, and give it to STREAM_XML_KAFKA__PROPERTIES in extraEnv." $name) }}
  {{- end }}
{{- end }}

{{- with .Values.api }}
  {{- if and .enabled (not .secret) }}
    {{- fail "The routes need a token: name its Secret in api.secret." }}
  {{- end }}
  {{- if and (.ingress).host (not .enabled) }}
    {{- fail "api.ingress has a host, but no routes to lead to: set api.enabled=true." }}
  {{- end }}
{{- end }}

{{- if and (.Values.cluster).enabled (.Values.config.rebuild).cluster }}
  {{- fail "Rebuilds use one cluster: set cluster.enabled or config.rebuild.cluster, not both." }}
{{- end }}

{{- range $output := list "predictions" "deadLetters" "drift" }}
  {{- if has (get $topics $output) $topics.events }}
    {{- fail (printf "topics.%s is also in topics.events: the service would read its own output." $output) }}
  {{- end }}
{{- end }}
{{- range $file := list "taxonomy" "prior" }}
  {{- if and (get $.Values $file).text (get $.Values $file).configMap }}
    {{- fail (printf "Give %s.text or %s.configMap, not both." $file $file) }}
  {{- end }}
{{- end }}

{{- if and $store.s3.url $store.volume.existingClaim }}
  {{- fail "There is one store: give store.s3.url or store.volume.existingClaim, not both." }}
{{- end }}
{{- if and (or $store.s3.secret $store.s3.endpoint $store.s3.region) (not $store.s3.url) }}
  {{- fail "store.s3 has no url: set store.s3.url to s3://bucket/prefix." }}
{{- end }}
{{- if and $predictors.enabled (not $store.s3.url) (ne $store.volume.accessMode "ReadWriteMany") }}
  {{- fail "Predictors need a store that they can share: set store.s3.url, or store.volume.accessMode=ReadWriteMany." }}
{{- end }}

{{- if ne $predictors.autoscaling.kind "none" }}
  {{- if not $predictors.enabled }}
    {{- fail "Only predictors are scaled, since there is one learner: set predictors.enabled=true." }}
  {{- end }}
  {{- if gt (int $predictors.replicas) (int $predictors.autoscaling.maxReplicas) }}
    {{- fail "predictors.replicas, the fewest, is above predictors.autoscaling.maxReplicas." }}
  {{- end }}
  {{- if and (eq $predictors.autoscaling.kind "keda") (include "stream-xml.usesSasl" .) (or $isOidc (not $kafka.sasl.secret)) (not $predictors.autoscaling.triggerAuthentication) }}
    {{- fail "KEDA cannot sign in to Kafka with the client's tokens or properties: make a TriggerAuthentication, and name it in predictors.autoscaling.triggerAuthentication." }}
  {{- end }}
  {{- if and (eq $predictors.autoscaling.kind "hpa") (not (($predictors.resources).requests).cpu) }}
    {{- fail "An HPA scales on a share of predictors.resources.requests.cpu: set it." }}
  {{- end }}
{{- end }}
