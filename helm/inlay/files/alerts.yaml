groups:
  - name: inlay
    rules:
      - alert: InlayExternalSecretNotReady
        expr: max by (NAMESPACE, name) (externalsecret_status_condition{condition="Ready", status="False"}) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "ExternalSecret {{ $labels.NAMESPACE }}/{{ $labels.name }} is not ready"
          description: Its target is not being refreshed. Its Ready condition gives the cause.
      - alert: InlayExternalSecretHeld
        expr: max by (NAMESPACE, name) (inlay_externalsecret_held) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "ExternalSecret {{ $labels.NAMESPACE }}/{{ $labels.name }} is held"
          description: A sync would lose data, so its target is not being refreshed. Mend the cause in its Ready condition, or give inlay.dev/confirm a new value.
      - alert: InlayExternalSecretTargetMissing
        expr: max by (NAMESPACE, name) (inlay_externalsecret_target_missing) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "The target of ExternalSecret {{ $labels.NAMESPACE }}/{{ $labels.name }} does not exist"
          description: Its creationPolicy is Merge, so it writes nothing until something else creates the target.
      - alert: InlayPushSecretNotReady
        expr: max by (NAMESPACE, name) (pushsecret_status_condition{condition="Ready", status="False"}) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "PushSecret {{ $labels.NAMESPACE }}/{{ $labels.name }} is not ready"
          description: Its stores are not being updated, or a deletion waits. Its Ready condition gives the cause.
      - alert: InlayPushSecretHeld
        expr: max by (NAMESPACE, name) (inlay_pushsecret_held) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "PushSecret {{ $labels.NAMESPACE }}/{{ $labels.name }} is held"
          description: A push would lose what a store holds. Mend the cause in its Ready condition, or give inlay.dev/confirm a new value.
      - alert: InlaySecretStoreNotReady
        expr: max by (NAMESPACE, name) (secretstore_status_condition{condition="Ready", status="False"}) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "SecretStore {{ $labels.NAMESPACE }}/{{ $labels.name }} is not ready"
          description: The ExternalSecrets that use it may not sync. Its Ready condition gives the cause.
      - alert: InlayClusterSecretStoreNotReady
        expr: max by (name) (clustersecretstore_status_condition{condition="Ready", status="False"}) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "ClusterSecretStore {{ $labels.name }} is not ready"
          description: The ExternalSecrets that use it may not sync. Its Ready condition gives the cause.
      - alert: InlayClusterExternalSecretNotReady
        expr: max by (name) (clusterexternalsecret_status_condition{condition="Ready", status="False"}) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "ClusterExternalSecret {{ $labels.name }} is not ready"
          description: Some namespace lacks its ExternalSecret. Its Ready condition gives the cause.
      - alert: InlayRefreshOverdue
        expr: max by (kind, NAMESPACE, name) (inlay_refresh_overdue_seconds) > 0
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ with $labels.NAMESPACE }}{{ . }}/{{ end }}{{ $labels.name }} is stale"
          description: "Its refresh is {{ $value | humanizeDuration }} late. If its Ready condition gives no cause, look at the controller's queue and log."
      # These two compare with the time of the scrape, since a short lease may have been replaced after it.
      - alert: InlayCredentialNotRenewed
        expr: max by (kind, NAMESPACE, name) (timestamp(inlay_credential_renewal_timestamp_seconds) - inlay_credential_renewal_timestamp_seconds) > 0
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "The credential of {{ $labels.kind }} {{ with $labels.NAMESPACE }}{{ . }}/{{ end }}{{ $labels.name }} is near its end"
          description: "It should have been replaced {{ $value | humanizeDuration }} ago. The object fails, is suspended, or has a target that takes no new value."
      - alert: InlayCredentialExpired
        expr: max by (kind, NAMESPACE, name) (timestamp(inlay_credential_expiry_timestamp_seconds) - inlay_credential_expiry_timestamp_seconds) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The credential of {{ $labels.kind }} {{ with $labels.NAMESPACE }}{{ . }}/{{ end }}{{ $labels.name }} has expired"
          description: "It stopped working {{ $value | humanizeDuration }} ago. The object's conditions give the cause."
      # A suspended store has one alert, and not one for each of its users.
      - alert: InlaySuspendedForADay
        expr: time() - min by (kind, NAMESPACE, name, reason) (inlay_suspended_timestamp_seconds{reason!="StoreSuspended"}) > 86400
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ with $labels.NAMESPACE }}{{ . }}/{{ end }}{{ $labels.name }} is still suspended"
          description: "It has not been refreshed for {{ $value | humanizeDuration }}. To resume, remove inlay.dev/suspend or inlay.dev/rollback."
      - alert: InlayStateReconcilerHeld
        expr: max by (name) (statereconciler_held) == 1
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "StateReconciler {{ $labels.name }} is held"
          description: It would delete a surprising set of objects, and changes nothing meanwhile. Edit it, or give inlay.dev/confirm a new value.
      - alert: InlayKustomizationPruneHeld
        expr: max by (NAMESPACE, name) (inlay_kustomization_held_objects) > 0
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "Kustomization {{ $labels.NAMESPACE }}/{{ $labels.name }} holds objects that it would prune or reinstall"
          description: A variable renamed or moved them. Its Warning Held names them. Mend the variable, or give inlay.dev/confirm a new value.
      - alert: InlayProviderRequestsFailing
        expr: >-
          sum by (provider) (rate(externalsecret_provider_api_calls_count{status="error"}[15m]))
          / sum by (provider) (rate(externalsecret_provider_api_calls_count[15m])) > 0.25
        for: WAIT
        labels: {severity: warning}
        annotations:
          summary: "Requests to {{ $labels.provider }} are failing"
          description: "{{ $value | humanizePercentage }} of them were refused, throttled or not answered."
