# Prometheus rules for the unmoor controller. docs/monitoring.md says what to do about each alert.
groups:
  - name: unmoor
    rules:
      - alert: UnmoorNoLeader
        expr: absent(unmoor_leader == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No unmoor replica leads, so no stuck volume is noticed or freed.
      - alert: UnmoorStandingDown
        expr: max by (reason) (unmoor_stand_down) == 1
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: unmoor repairs nothing ({{ $labels.reason }}).
      - alert: UnmoorRecoveryBlocked
        expr: max by (state) (unmoor_open_recoveries{state=~"Refused|Failed|CoolingDown"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Recoveries in state {{ $labels.state }}: {{ $value }}. See kubectl get recoveries -o wide."
      - alert: UnmoorApprovalWaiting
        expr: max(unmoor_open_recoveries{state="AwaitingApproval"}) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Recoveries that wait for unmoor approve: {{ $value }}."
      - alert: UnmoorVolumesStuck
        expr: max by (cause) (unmoor_stuck_volumes) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Volumes stuck on {{ $labels.cause }}: {{ $value }}. See unmoor diagnose -A."
      - alert: UnmoorPaused
        expr: max(unmoor_paused) == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: unmoor has been paused for an hour.
      - alert: UnmoorNodeStillHeld
        expr: max(unmoor_holds) > 0 or max(unmoor_fences) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A taint or a fence of unmoor's has been in place for an hour.
      # The window spans the hourly sweep. A series starts at its first answer, which increase alone would miss.
      - record: provider_result:unmoor_provider_answers:increase90m
        expr: >-
          sum by (provider, result) (
          (unmoor_provider_answers_total unless unmoor_provider_answers_total offset 90m)
          or increase(unmoor_provider_answers_total[90m]))
      - alert: UnmoorProviderFailing
        expr: >-
          provider_result:unmoor_provider_answers:increase90m{result=~"denied|throttled|failed"} > 0
          unless on (provider) provider_result:unmoor_provider_answers:increase90m{result="ok"} > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Provider {{ $labels.provider }} gives no answers ({{ $labels.result }}), so it can prove nothing.
