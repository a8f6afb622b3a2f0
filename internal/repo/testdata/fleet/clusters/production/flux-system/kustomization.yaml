resources: [gotk-sync.yaml]
