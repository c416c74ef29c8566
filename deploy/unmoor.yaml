# Generated from deploy/chart/unmoor by `make manifests`. It needs Kubernetes 1.30.
apiVersion: v1
kind: Namespace
metadata:
  name: unmoor
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: unmoor/templates/deployment.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: unmoor
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: unmoor
      app.kubernetes.io/instance: unmoor
---
# Source: unmoor/templates/serviceaccount.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: unmoor
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
---
# Source: unmoor/templates/crd.yaml
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.22.0
    helm.sh/resource-policy: keep
  labels:
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/version: 0.1.0
  name: recoveries.unmoor.io
spec:
  group: unmoor.io
  names:
    kind: Recovery
    listKind: RecoveryList
    plural: recoveries
    singular: recovery
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.subject
      name: Subject
      type: string
    - jsonPath: .status.cause
      name: Cause
      type: string
    - jsonPath: .status.conditions[?(@.type=='Recovered')].reason
      name: Status
      type: string
    - jsonPath: .status.proof.kind
      name: Proof
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.mode
      name: Mode
      priority: 1
      type: string
    - jsonPath: .status.conditions[?(@.type=='Recovered')].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Recovery reports one incident that the controller can repair. It is a record: the
          work itself is steered by the journal Lease, and deleting a Recovery stops nothing.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: RecoverySpec says what the incident is about, and holds a
              person's approval.
            properties:
              approval:
                description: Approval is a person's yes to one plan.
                properties:
                  by:
                    description: By is the approver's user name.
                    minLength: 1
                    type: string
                  plan:
                    description: Plan is the digest of the approved plan. Any other
                      plan needs a new approval.
                    minLength: 1
                    type: string
                required:
                - by
                - plan
                type: object
              journal:
                description: Journal names the Lease in kube-system that steers the
                  work on a node.
                type: string
              subject:
                description: Subject is node/NAME or deployment/NAMESPACE/NAME.
                maxLength: 400
                type: string
                x-kubernetes-validations:
                - message: the subject cannot change
                  rule: self == oldSelf
            required:
            - subject
            type: object
          status:
            description: RecoveryStatus is what was found, and what has been done
              about it.
            properties:
              approvedBy:
                description: ApprovedBy is whose approval the controller acted on.
                type: string
              cause:
                description: Cause is the stable id of a root cause.
                type: string
              conditions:
                description: Conditions are Recovered, CleanedUp and, in approve mode,
                  Approved.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              findings:
                description: Findings has one entry for each volume.
                items:
                  description: RecoveryFinding is a diagnosis in brief.
                  properties:
                    cause:
                      description: Cause is the stable id of a root cause.
                      type: string
                    claim:
                      type: string
                    confidence:
                      description: Confidence says what a finding rests on.
                      type: string
                    evidence:
                      items:
                        type: string
                      type: array
                    summary:
                      type: string
                    volume:
                      type: string
                  required:
                  - cause
                  type: object
                type: array
              finished:
                description: Finished is when the incident ended. A taint or a fence
                  may outlast it.
                format: date-time
                type: string
              mode:
                description: Mode is observe, approve or auto.
                type: string
              plan:
                description: RecoveryPlan is what the controller would do, or set
                  out to do.
                properties:
                  bounds:
                    description: Bounds is the plan in the controller's own encoding,
                      so that another replica can keep to it.
                    format: byte
                    type: string
                  digest:
                    description: Digest changes when the plan would do something else,
                      or to something else.
                    type: string
                  steps:
                    items:
                      type: string
                    type: array
                  touches:
                    description: Touches says what else is affected.
                    items:
                      type: string
                    type: array
                required:
                - digest
                type: object
              proof:
                description: Proof is the latest that a step rested on.
                properties:
                  detail:
                    type: string
                  kind:
                    description: Kind is released, machine-off, fenced or asserted.
                    type: string
                required:
                - kind
                type: object
              refusals:
                items:
                  description: RecoveryRefusal says why some volumes are left alone,
                    and what would change that.
                  properties:
                    code:
                      type: string
                    reason:
                      type: string
                    volumes:
                      items:
                        type: string
                      type: array
                    wouldCount:
                      type: string
                  required:
                  - code
                  - reason
                  type: object
                type: array
              started:
                description: Started is when the incident was noticed.
                format: date-time
                type: string
              steps:
                description: Steps are those that were taken, oldest first.
                items:
                  description: RecoveryStep is a change that was made.
                  properties:
                    action:
                      type: string
                    at:
                      format: date-time
                      type: string
                    by:
                      description: By is the controller replica, or the run of unmoor
                        fix, that took the step.
                      type: string
                    proof:
                      description: RecoveryProof shows that the old machine cannot
                        write.
                      properties:
                        detail:
                          type: string
                        kind:
                          description: Kind is released, machine-off, fenced or asserted.
                          type: string
                      required:
                      - kind
                      type: object
                    what:
                      type: string
                  required:
                  - action
                  - at
                  - what
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [""]
    resources: [pods, persistentvolumeclaims, persistentvolumes, nodes, namespaces, events]
    verbs: [get, list, watch]
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments, csinodes, csidrivers, storageclasses]
    verbs: [get, list, watch]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, watch]
  - apiGroups: [apps]
    resources: [deployments, replicasets, statefulsets]
    verbs: [get, list, watch]
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [get, list, watch]
  - apiGroups: [rook.io]
    resources: [volumes]
    verbs: [get, list, watch]
  - apiGroups: [events.k8s.io]
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [unmoor.io]
    resources: [recoveries]
    verbs: [get, list, watch, create, delete]
  - apiGroups: [unmoor.io]
    resources: [recoveries/status]
    verbs: [patch]
---
# Source: unmoor/templates/rbac.yaml
# Bind this to the people who may run `unmoor approve`.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: unmoor-approver
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [unmoor.io]
    resources: [recoveries]
    verbs: [get, list, watch, patch]
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: unmoor
subjects:
  - kind: ServiceAccount
    name: unmoor
    namespace: unmoor
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: unmoor-leader
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [unmoor-controller]
    verbs: [update]
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
# Source: unmoor/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: unmoor-leader
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: unmoor-leader
subjects:
  - kind: ServiceAccount
    name: unmoor
    namespace: unmoor
---
# Source: unmoor/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unmoor
  namespace: unmoor
  labels:
    app.kubernetes.io/name: unmoor
    app.kubernetes.io/instance: unmoor
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    # A surge would need a third node.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: unmoor
      app.kubernetes.io/instance: unmoor
  template:
    metadata:
      labels:
        app.kubernetes.io/name: unmoor
        app.kubernetes.io/instance: unmoor
        app.kubernetes.io/version: "0.1.0"
    spec:
      serviceAccountName: unmoor
      priorityClassName: system-cluster-critical
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: unmoor
                  app.kubernetes.io/instance: unmoor
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: controller
          image: "unmoor:0.1.0"
          imagePullPolicy: IfNotPresent
          args:
            - controller
            - --namespace=unmoor
            - --mode=observe
            - --fence=false
            - --power-off=false
            - --fence-delay=1m
            - --max-concurrent=5
            - --max-silent-percent=20
            - --cool-down=10m
            - --timeout=5m
            - --sweep-interval=1h
            - --keep=100
            - --keep-for=720h
            - --metrics-address=:8080
            - --health-address=:8081
            - --log-level=info
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: health, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            limits:
              memory: 512Mi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
