# Values for the chart: the state controller, with rights on the kinds that these rules observe.
state:
  enabled: true
  resources:
    - {apiGroup: "", resources: [configmaps, secrets, serviceaccounts]}
