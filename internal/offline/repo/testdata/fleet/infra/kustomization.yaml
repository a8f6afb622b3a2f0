resources: [namespaces.yaml, secrets.sops.yaml, stores.yaml]
