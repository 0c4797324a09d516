{{- /* A Dask scheduler runs whatever it is sent, so it always has both TLS and a NetworkPolicy. */ -}}
{{- $cluster := .Values.cluster | default dict -}}
{{- if $cluster.enabled -}}
{{- $secret := include "stream-xml.clusterSecret" . -}}
{{- $scheduler := include "stream-xml.metadata" (dict "root" . "suffix" "scheduler" "component" "scheduler") -}}
{{- if not $cluster.tlsSecret }}
apiVersion: v1
kind: Secret
{{ include "stream-xml.metadata" (dict "root" . "name" $secret) }}
type: kubernetes.io/tls
data:
  {{- with (lookup "v1" "Secret" .Release.Namespace $secret).data }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  {{- /* The authority's own key is kept nowhere, so it signs nothing else. */}}
  {{- $authority := genCA "stream-xml" 3650 }}
  {{- $signed := genSignedCert "dask" nil nil 3650 $authority }}
  ca.crt: {{ b64enc $authority.Cert }}
  tls.crt: {{ b64enc $signed.Cert }}
  tls.key: {{ b64enc $signed.Key }}
  {{- end }}
{{- end }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ include "stream-xml.metadata" (dict "root" . "suffix" "cluster") }}
spec:
  podSelector: {{- include "stream-xml.clusterPods" . | nindent 4 }}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {{- include "stream-xml.clusterPods" . | nindent 12 }}
    - ports: [{port: scheduler}]
      from:
        - podSelector:
            matchLabels: {{- include "stream-xml.selector" . | nindent 14 }}
              app.kubernetes.io/component: learner
        {{- with $cluster.clientsFrom }}{{ toYaml . | nindent 8 }}{{ end }}
---
apiVersion: v1
kind: Service
{{ $scheduler }}
spec:
  selector: {{- include "stream-xml.selector" . | nindent 4 }}
    app.kubernetes.io/component: scheduler
  ports:
    - {name: scheduler, port: 8786, targetPort: scheduler}
---
apiVersion: apps/v1
kind: Deployment
{{ $scheduler }}
spec:
  replicas: 1
  strategy: {type: Recreate}  # two at once would each get some of the workers
  {{- include "stream-xml.pods" (dict "root" . "component" "scheduler") | nindent 2 }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "stream-xml.metadata" (dict "root" . "suffix" "worker" "component" "worker") }}
spec:
  replicas: {{ dig "workers" "replicas" 2 $cluster }}
  strategy: {type: Recreate}  # one worker of the old release would fail every rebuild
  {{- include "stream-xml.pods" (dict "root" . "component" "worker") | nindent 2 }}
{{- end }}
