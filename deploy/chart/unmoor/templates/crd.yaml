{{- if .Values.crds.install }}
{{- /* A template, because Helm never upgrades what is in crds/. */}}
{{- $crd := .Files.Get "files/unmoor.io_recoveries.yaml" | fromYaml }}
{{- if .Values.crds.keep }}
{{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- end }}
{{- $_ := set $crd.metadata "labels" (include "unmoor.labels" . | fromYaml) }}
{{ toYaml $crd }}
{{- end }}
