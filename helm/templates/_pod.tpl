{{/* Takes root, and the Pod's own values. */}}
{{- define "stream-xml.podBasics" -}}
{{- $values := .root.Values -}}
serviceAccountName: {{ include "stream-xml.serviceAccount" .root | quote }}
automountServiceAccountToken: false
enableServiceLinks: false
terminationGracePeriodSeconds: {{ $values.terminationGracePeriodSeconds }}
securityContext: {{- toYaml $values.podSecurityContext | nindent 2 }}
{{- $placement := merge (pick $values "imagePullSecrets" "priorityClassName") (pick .own "nodeSelector" "affinity" "tolerations" "topologySpreadConstraints") }}
{{- range $field, $value := $placement }}
{{- if $value }}
{{ dict $field $value | toYaml }}
{{- end }}
{{- end }}
{{- end }}

{{- define "stream-xml.containerBasics" -}}
{{- with .Values.image -}}
image: {{ print .repository (ternary (print ":" (.tag | default $.Chart.AppVersion)) (print "@" .digest) (empty .digest)) | quote }}
imagePullPolicy: {{ .pullPolicy }}
{{- end }}
securityContext: {{- toYaml .Values.securityContext | nindent 2 }}
terminationMessagePolicy: FallbackToLogsOnError
{{- end }}

{{- define "stream-xml.s3Keys" -}}
{{- with .Values.store.s3 }}{{ if .secret -}}
- name: AWS_ACCESS_KEY_ID
  valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: {{ quote .accessKeyIdKey }}}}
- name: AWS_SECRET_ACCESS_KEY
  valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: {{ quote .secretAccessKeyKey }}}}
{{- end }}{{ end }}
{{- end }}

{{/* Takes root and a component: learner, predictor, or doctor, which sees what the learner sees. */}}
{{- define "stream-xml.podSpec" -}}
{{- $values := .root.Values -}}
{{- $name := include "stream-xml.name" .root -}}
{{- $isPredictor := eq .component "predictor" -}}
{{- $isDoctor := eq .component "doctor" -}}
{{- $own := ternary $values.predictors $values.learner $isPredictor -}}
{{- $role := ternary .component "all" (and $values.predictors.enabled (not $isDoctor)) -}}
{{- $files := dict -}}
{{- range $file := list "taxonomy" "prior" -}}
  {{- $source := get $values $file -}}
  {{- if $isPredictor -}}
  {{- else if $source.text }}{{ $_ := set $files $file (dict "configMap" (print $name "-files") "key" $file) -}}
  {{- else if $source.configMap }}{{ $_ := set $files $file $source -}}
  {{- end -}}
{{- end -}}
{{- $secrets := include "stream-xml.secretFiles" .root | fromYaml -}}
{{- $hasCluster := and ($values.cluster).enabled (eq .component "learner") -}}
{{ include "stream-xml.podBasics" (dict "root" .root "own" (ternary (omit $own "affinity") $own $isDoctor)) }}
containers:
  - name: stream-xml
    {{- include "stream-xml.containerBasics" .root | nindent 4 }}
    command: [stream-xml]
    args: [{{ ternary "doctor" "serve" $isDoctor }}]
    envFrom:
      - configMapRef: {name: {{ $name }}}
      {{- with $values.extraEnvFrom }}{{ toYaml . | nindent 6 }}{{ end }}
    env:
      - {name: STREAM_XML_ROLE, value: {{ $role }}}
      {{- range $file, $_ := $files }}
      - {name: STREAM_XML_MODEL__{{ upper $file }}, value: /etc/stream-xml/model/{{ $file }}}
      {{- end }}
      {{- range $section, $user := dict "KAFKA" $values.kafka.sasl "REGISTRY" $values.schemaRegistry }}{{ if $user.usernameKey }}
      - name: STREAM_XML_{{ $section }}__USERNAME
        valueFrom: {secretKeyRef: {name: {{ quote $user.secret }}, key: {{ quote $user.usernameKey }}}}
      {{- end }}{{ end }}
      {{- include "stream-xml.s3Keys" .root | nindent 6 }}
      {{- if $hasCluster }}
      - {name: STREAM_XML_REBUILD__CLUSTER, value: {{ include "stream-xml.clusterAddress" .root | quote }}}
      - {name: DASK_DISTRIBUTED__COMM__TLS__CA_FILE, value: /etc/stream-xml/cluster/ca.crt}
      - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT, value: /etc/stream-xml/cluster/tls.crt}
      - {name: DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY, value: /etc/stream-xml/cluster/tls.key}
      {{- end }}
      {{- with $values.api }}{{ if .enabled }}
      - name: STREAM_XML_API__TOKEN
        valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: {{ .tokenKey | default "token" | quote }}}}
      - name: STREAM_XML_API__PREDICT_TOKEN
        valueFrom: {secretKeyRef: {name: {{ quote .secret }}, key: {{ .predictTokenKey | default "predict-token" | quote }}, optional: true}}
      {{- end }}{{ end }}
      {{- with $values.extraEnv }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- if $isDoctor }}
    {{- /* It asks for little, to fit on the learner's node, but may need as much to read the snapshot. */}}
    resources:
      requests: {cpu: 10m, memory: 128Mi}
      {{- with ($own.resources).limits }}
      limits: {{- toYaml . | nindent 8 }}
      {{- end }}
    {{- else }}
    resources: {{- toYaml $own.resources | nindent 6 }}
    ports:
      - {name: http, containerPort: 9464}
    {{- if ($values.api).enabled }}
      - {name: api, containerPort: 8464}
    lifecycle:  # requests still come until the Service has noticed that the Pod is ending
      preStop: {exec: {command: [sleep, "3"]}}
    {{- end }}
    {{- /* Requests can be answered while Kafka is away, so their Service must keep the Pod. */}}
    {{- $readiness := ($values.api).enabled | default false | ternary "/servingz" "/readyz" }}
    {{- range $probe, $path := dict "startup" "/healthz" "liveness" "/healthz" "readiness" $readiness }}
    {{ $probe }}Probe:
      httpGet: {path: {{ $path }}, port: http}
      {{- with get $values.probes $probe }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- end }}
    {{- end }}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- if not $values.store.s3.url }}
      - {name: store, mountPath: /var/lib/stream-xml, readOnly: {{ $isPredictor }}}
      {{- end }}
      {{- if $files }}
      - {name: model-files, mountPath: /etc/stream-xml/model, readOnly: true}
      {{- end }}
      {{- if $secrets }}
      - {name: secrets, mountPath: /etc/stream-xml/secrets, readOnly: true}
      {{- end }}
      {{- if $hasCluster }}
      - {name: cluster-tls, mountPath: /etc/stream-xml/cluster, readOnly: true}
      {{- end }}
      {{- with $values.extraVolumeMounts }}{{ toYaml . | nindent 6 }}{{ end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if not $values.store.s3.url }}
  - {name: store, persistentVolumeClaim: {claimName: {{ include "stream-xml.claim" .root | quote }}}}
  {{- end }}
  {{- if $files }}
  - name: model-files
    projected:
      sources:
        {{- range $file, $source := $files }}
        - configMap: {name: {{ quote $source.configMap }}, items: [{key: {{ quote $source.key }}, path: {{ $file }}}]}
        {{- end }}
  {{- end }}
  {{- if $secrets }}
  - name: secrets
    projected:
      sources:
        {{- range $setting, $place := $secrets }}
        - secret: {name: {{ first $place | quote }}, items: [{key: {{ last $place | quote }}, path: {{ $setting }}}]}
        {{- end }}
  {{- end }}
  {{- if $hasCluster }}{{ include "stream-xml.clusterVolume" .root | nindent 2 }}{{ end }}
  {{- with $values.extraVolumes }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}

{{/* A workload's selector and template. The checksum rolls its Pods when what they read changes. */}}
{{- define "stream-xml.pods" -}}
{{- $read := include "stream-xml.settings" .root -}}
{{- if eq .component "learner" }}{{ $read = print $read (include "stream-xml.inlineFiles" .root) }}{{ end -}}
{{- $values := .root.Values -}}
{{- $isOfCluster := has .component (list "scheduler" "worker") -}}
{{- if $isOfCluster }}{{ $read = toJson $values.store.s3 }}{{ end -}}
selector:
  matchLabels: {{- include "stream-xml.selector" .root | nindent 4 }}
    app.kubernetes.io/component: {{ .component }}
template:
  metadata:
    labels: {{- include "stream-xml.labels" (merge (dict "labels" $values.podLabels) .) | nindent 6 }}
    annotations: {{- merge (dict "checksum/config" (sha256sum $read)) $values.podAnnotations $values.commonAnnotations | toYaml | nindent 6 }}
  spec: {{- include (ternary "stream-xml.clusterPodSpec" "stream-xml.podSpec" $isOfCluster) . | nindent 4 }}
{{- end }}
