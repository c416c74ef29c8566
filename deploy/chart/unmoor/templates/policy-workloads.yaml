{{- if and .Values.admission.workloads.enabled (semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version) }}
{{- $name := printf "%s-workloads" (include "unmoor.fullname" .) }}
# CEL cannot look a claim up, so the policy runs once for each claim in the workload's namespace.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ $name }}
  labels:
    {{- include "unmoor.labels" . | nindent 4 }}
spec:
  # With Fail, an API server that has not yet listed the claims would refuse workloads even under Warn.
  failurePolicy: Ignore
  paramKind:
    apiVersion: v1
    kind: PersistentVolumeClaim
  matchConstraints:
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [deployments, statefulsets, daemonsets]
        operations: [CREATE, UPDATE]
  matchConditions:
    - name: uses-the-claim
      expression: >-
        params != null && object.spec.template.spec.?volumes.orValue([]).exists(v,
        has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName == params.metadata.name &&
        !dyn(object.spec).?volumeClaimTemplates.orValue([]).exists(t, t.metadata.name == v.name))
  variables:
    - name: spec
      expression: dyn(object.spec)
    - name: pod
      expression: variables.spec.template.spec
    - name: ignored
      expression: >-
        (object.metadata.?annotations[?'unmoor.io/lint-ignore'].orValue('') + ',' +
        params.metadata.?annotations[?'unmoor.io/lint-ignore'].orValue('')).findAll('[^,\\s]+')
    - name: onePod
      expression: "'ReadWriteOncePod' in params.spec.accessModes"
    # A bound claim's status has the modes of its volume, which are those that count.
    - name: oneNode
      expression: >-
        params.status.?accessModes.orValue(params.spec.accessModes).all(m, m == 'ReadWriteOnce') &&
        !(params.spec.?storageClassName.orValue('') + '/' + params.metadata.?annotations[?'volume.kubernetes.io/storage-provisioner'].orValue(''))
        .matches('(^|[-_./])(local|localpv|localdisk|hostpath|lvm|topolvm|rawfile|directpv|zfs[.]csi|nfs|efs|smb|azurefile|file[.]csi)($|[-_./])')
    - name: nodeTerms
      expression: variables.pod.?affinity.?nodeAffinity.?requiredDuringSchedulingIgnoredDuringExecution.?nodeSelectorTerms.orValue([])
    - name: together
      expression: >-
        has(variables.pod.nodeName) || 'kubernetes.io/hostname' in variables.pod.?nodeSelector.orValue({}) ||
        variables.pod.?affinity.?podAffinity.?requiredDuringSchedulingIgnoredDuringExecution.orValue([]).exists(t, t.topologyKey == 'kubernetes.io/hostname') ||
        variables.nodeTerms.size() == 1 && (variables.nodeTerms[0].?matchExpressions.orValue([]) + variables.nodeTerms[0].?matchFields.orValue([])).exists(r,
        r.key in ['kubernetes.io/hostname', 'metadata.name'] && r.operator == 'In' && r.values.size() == 1)
    - name: contested
      expression: variables.onePod || variables.oneNode && !variables.together
    # An update that makes nothing worse passes, so that a flawed workload can be labelled, scaled down, repaired or deleted.
    - name: samePods
      expression: oldObject != null && object.spec.template == oldObject.spec.template
  validations:
    - messageExpression: >-
        'rollout-deadlock: an update of ' + object.metadata.name + ' can hang, because its new pod waits for claim ' + params.metadata.name +
        ' and its old pod stays until then. Set maxSurge: 0 and maxUnavailable: 1, or use Recreate'
      expression: >-
        request.kind.kind != 'Deployment' || variables.spec.replicas == 0 || !has(variables.spec.strategy.rollingUpdate) ||
        variables.samePods && variables.spec.strategy == dyn(oldObject.spec).strategy ||
        'rollout-deadlock' in variables.ignored || !variables.contested ||
        [variables.spec.strategy.rollingUpdate].all(u, int(string(u.maxSurge).replace('%', '')) == 0 ||
        (type(u.maxUnavailable) == string ? int(u.maxUnavailable.replace('%', '')) * variables.spec.replicas >= 100 : u.maxUnavailable > 0))
    - messageExpression: >-
        'claim-shared: ' + object.metadata.name + ' runs several pods, but claim ' + params.metadata.name + ' fits one ' +
        (variables.onePod ? 'pod' : 'node') + ' at a time. Run one pod, give each a claim of its own, or use a shared filesystem'
      expression: >-
        request.kind.kind != 'DaemonSet' && variables.spec.replicas <= 1 ||
        variables.samePods && variables.spec.?replicas.orValue(0) <= dyn(oldObject.spec).?replicas.orValue(0) ||
        'claim-shared' in variables.ignored || !variables.contested
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ $name }}
  labels:
    {{- include "unmoor.labels" . | nindent 4 }}
spec:
  policyName: {{ $name }}
  validationActions: [{{ .Values.admission.workloads.action }}]
  {{- with .Values.admission.workloads.namespaceSelector }}
  matchResources:
    namespaceSelector:
      {{- toYaml . | nindent 6 }}
  {{- end }}
  paramRef:
    selector: {}
    parameterNotFoundAction: Allow
{{- end }}
