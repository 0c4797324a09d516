{{- define "stream-xml.clusterSecret" -}}
{{ .Values.cluster.tlsSecret | default (printf "%s-cluster" (include "stream-xml.name" .)) }}
{{- end }}

{{- define "stream-xml.clusterAddress" -}}
tls://{{ include "stream-xml.name" . }}-scheduler:8786
{{- end }}

{{/* A selector of the scheduler and the workers. */}}
{{- define "stream-xml.clusterPods" -}}
matchLabels: {{- include "stream-xml.selector" . | nindent 2 }}
matchExpressions:
  - {key: app.kubernetes.io/component, operator: In, values: [scheduler, worker]}
{{- end }}

{{- define "stream-xml.clusterVolume" -}}
- name: cluster-tls
  projected:
    sources:
      - secret:
          name: {{ include "stream-xml.clusterSecret" . | quote }}
          items: [{key: ca.crt, path: ca.crt}, {key: tls.crt, path: tls.crt}, {key: tls.key, path: tls.key}]
{{- end }}

{{/* Takes root and a component: scheduler or worker. Neither gets the store's volume or Kafka's secrets. */}}
{{- define "stream-xml.clusterPodSpec" -}}
{{- $values := .root.Values -}}
{{- $isWorker := eq .component "worker" -}}
{{- $own := get $values.cluster (ternary "workers" "scheduler" $isWorker) | default dict -}}
{{ include "stream-xml.podBasics" (dict "root" .root "own" $own) }}
containers:
  - name: dask
    {{- include "stream-xml.containerBasics" .root | nindent 4 }}
    command: [dask]
    args:
      - {{ .component }}
      {{- if $isWorker }}
      - {{ include "stream-xml.clusterAddress" .root }}
      - --nthreads=1
      {{- /* Kubernetes restarts it and limits its memory. Dask would pause a task that needs most of that. */}}
      - --no-nanny
      - --memory-limit=0
      - --local-directory=/tmp
      {{- end }}
      - --host=[$(POD_IP)]  # given a wildcard, Dask would look up the route to a public address
      - --protocol=tls
      - --tls-ca-file=/etc/stream-xml/cluster/ca.crt
      - --tls-cert=/etc/stream-xml/cluster/tls.crt
      - --tls-key=/etc/stream-xml/cluster/tls.key
      - --no-dashboard
      - --dashboard-address=127.0.0.1:0  # its HTTP server runs even so, and asks for no certificate
    env:
      - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
    {{- if $isWorker }}
      {{- include "stream-xml.s3Keys" .root | nindent 6 }}
      {{- with $values.extraEnv }}{{ toYaml . | nindent 6 }}{{ end }}
    envFrom:
      - configMapRef: {name: {{ include "stream-xml.name" .root }}}
      {{- with $values.extraEnvFrom }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- else }}
    ports:
      - {name: scheduler, containerPort: 8786}
    startupProbe:
      tcpSocket: {port: scheduler}
      {{- with $values.probes.startup }}{{ toYaml . | nindent 6 }}{{ end }}
    {{- end }}
    resources: {{- toYaml ($own.resources | default dict) | nindent 6 }}
    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      - {name: cluster-tls, mountPath: /etc/stream-xml/cluster, readOnly: true}
      {{- with and $isWorker $values.extraVolumeMounts }}{{ toYaml . | nindent 6 }}{{ end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- include "stream-xml.clusterVolume" .root | nindent 2 }}
  {{- with and $isWorker $values.extraVolumes }}{{ toYaml . | nindent 2 }}{{ end }}
{{- end }}
