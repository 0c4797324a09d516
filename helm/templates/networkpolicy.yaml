{{- $policy := .Values.networkPolicy -}}
{{- if $policy.enabled -}}
{{- $brokerPorts := list -}}
{{- range splitList "," (nospace .Values.kafka.bootstrapServers) -}}
  {{- $brokerPorts = append $brokerPorts (splitList ":" . | last | atoi) -}}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "stream-xml.metadata" (dict "root" .) }}
spec:
  podSelector:
    matchLabels: {{- include "stream-xml.selector" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: http}]
      from: {{- $policy.metricsFrom | default (list (dict "namespaceSelector" dict)) | toYaml | nindent 8 }}
    {{- if (.Values.api).enabled }}
    - ports: [{port: api}]
      from: {{- $policy.apiFrom | default (list (dict "namespaceSelector" dict)) | toYaml | nindent 8 }}
    {{- end }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- /* A policy matches the Pod's port, not the Service's, and OpenShift's DNS Pods have another. */}}
    - ports: [{port: 5353, protocol: UDP}, {port: 5353, protocol: TCP}]
      to: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: openshift-dns}}}]
    - ports:
        {{- range uniq $brokerPorts }}
        - port: {{ . }}
        {{- end }}
      {{- with $policy.kafkaTo }}
      to: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- range $url := append (splitList "," (nospace .Values.schemaRegistry.url)) .Values.kafka.sasl.token.url | compact }}
    - ports: [{port: {{ include "stream-xml.port" $url }}}]
    {{- end }}
    {{- with .Values.store.s3 }}{{ if .url }}
    {{- $endpoint := urlParse .endpoint }}
    - ports:
        - port: {{ include "stream-xml.port" .endpoint }}
    {{- /* A Service is named NAME, NAME.NAMESPACE or NAME.NAMESPACE.svc, and its Pods may use any port. */}}
    {{- $host := regexReplaceAll "\\.svc(\\.[a-z0-9.-]*)?$" (regexReplaceAll ":[0-9]+$" $endpoint.host "") "" }}
    {{- $names := splitList "." $host }}
    {{- $isService := or (contains ".svc" (trimPrefix $host $endpoint.host)) (regexMatch "^[a-z][a-z0-9-]*(\\.[a-z0-9-]+)?$" $host) }}
    {{- if $isService }}
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: {{ ternary $.Release.Namespace (last $names) (eq (len $names) 1) | quote }}
      {{- with $policy.s3Port }}
      ports: [{port: {{ . }}}]
      {{- end }}
    {{- end }}
    {{- end }}{{ end }}
    {{- if (.Values.cluster).enabled }}
    - to:
        - podSelector: {{- include "stream-xml.clusterPods" . | nindent 12 }}
    {{- end }}
    {{- with (.Values.config.rebuild).cluster }}
    - ports: [{port: {{ splitList ":" . | last }}}]
    {{- end }}
    {{- with $policy.extraEgress }}{{ toYaml . | nindent 4 }}{{ end }}
{{- end }}
