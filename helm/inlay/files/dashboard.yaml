uid: inlay
title: Inlay
tags: [inlay, external-secrets]
schemaVersion: 39
refresh: 1m
time: {from: now-6h, to: now}
templating:
  list:
    - {name: datasource, label: Data source, type: datasource, query: prometheus}
    - name: namespace
      label: Namespace
      type: query
      datasource: &datasource {type: prometheus, uid: "${datasource}"}
      query: label_values(externalsecret_status_condition, NAMESPACE)
      refresh: 2
      multi: true
      includeAll: true
      allValue: .*
panels:
  - id: 1
    type: stat
    title: ExternalSecrets ready
    gridPos: {x: 0, "y": 0, w: 6, h: 4}
    datasource: *datasource
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 'sum(externalsecret_status_condition{condition="Ready", status="True", NAMESPACE=~"$namespace"})'
        instant: true
  - id: 2
    type: stat
    title: ExternalSecrets not ready
    gridPos: {x: 6, "y": 0, w: 6, h: 4}
    datasource: *datasource
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 'sum(externalsecret_status_condition{condition="Ready", status="False", NAMESPACE=~"$namespace"})'
        instant: true
  - id: 3
    type: stat
    title: Stores not ready
    gridPos: {x: 12, "y": 0, w: 6, h: 4}
    datasource: *datasource
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 'sum(secretstore_status_condition{condition="Ready", status="False", NAMESPACE=~"$namespace"})'
        legendFormat: 'SecretStores'
        instant: true
      - refId: B
        expr: 'sum(clustersecretstore_status_condition{condition="Ready", status="False"})'
        legendFormat: 'ClusterSecretStores'
        instant: true
  - id: 4
    type: stat
    title: ClusterExternalSecrets not ready
    gridPos: {x: 18, "y": 0, w: 6, h: 4}
    datasource: *datasource
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 'sum(clusterexternalsecret_status_condition{condition="Ready", status="False"})'
        instant: true
  - id: 5
    type: table
    title: ExternalSecrets that are not ready
    gridPos: {x: 0, "y": 4, w: 24, h: 7}
    datasource: *datasource
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 'max by (NAMESPACE, name) (externalsecret_status_condition{condition="Ready", status="False", NAMESPACE=~"$namespace"}) == 1'
        instant: true
        format: table
  - id: 6
    type: timeseries
    title: Syncs
    gridPos: {x: 0, "y": 11, w: 12, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: ops}}
    targets:
      - refId: A
        expr: 'sum(rate(externalsecret_sync_calls_total{NAMESPACE=~"$namespace"}[$__rate_interval]))'
        legendFormat: 'all'
      - refId: B
        expr: 'sum(rate(externalsecret_sync_calls_error{NAMESPACE=~"$namespace"}[$__rate_interval]))'
        legendFormat: 'failed'
  - id: 7
    type: timeseries
    title: Slowest reconciles
    gridPos: {x: 12, "y": 11, w: 12, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: ns}}
    targets:
      - refId: A
        expr: 'topk(10, externalsecret_reconcile_duration{NAMESPACE=~"$namespace"})'
        legendFormat: '{{NAMESPACE}}/{{name}}'
  - id: 8
    type: timeseries
    title: Requests to stores
    gridPos: {x: 0, "y": 19, w: 12, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: 'sum by (provider, call, status) (rate(externalsecret_provider_api_calls_count[$__rate_interval]))'
        legendFormat: '{{provider}} {{call}} {{status}}'
  - id: 9
    type: timeseries
    title: Waiting for a worker
    gridPos: {x: 12, "y": 19, w: 12, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 'sum by (name) (workqueue_depth{name=~"(cluster)?(externalsecret|secretstore)"})'
        legendFormat: '{{name}}'
  - id: 10
    type: table
    title: Longest since a refresh
    gridPos: {x: 0, "y": 27, w: 8, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: s}}
    targets:
      - refId: A
        expr: 'topk(10, time() - max by (kind, NAMESPACE, name) (inlay_last_refresh_timestamp_seconds{NAMESPACE=~"$namespace"}))'
        instant: true
        format: table
  - id: 11
    type: table
    title: Credentials that end next
    gridPos: {x: 8, "y": 27, w: 8, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: s}}
    targets:
      - refId: A
        expr: 'bottomk(10, min by (kind, NAMESPACE, name) (inlay_credential_expiry_timestamp_seconds{NAMESPACE=~"$namespace"}) - time())'
        instant: true
        format: table
  - id: 12
    type: table
    title: Suspended
    gridPos: {x: 16, "y": 27, w: 8, h: 8}
    datasource: *datasource
    fieldConfig: {defaults: {unit: s}}
    targets:
      - refId: A
        expr: 'time() - min by (kind, NAMESPACE, name, reason) (inlay_suspended_timestamp_seconds{NAMESPACE=~"$namespace|"})'
        instant: true
        format: table
