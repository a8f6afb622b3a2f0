resources: [deployment.yaml, externalsecret.yaml]
secretGenerator:
  - {name: tokens, envs: [tokens.env]}
patches:
  - path: licence.sops.yaml
