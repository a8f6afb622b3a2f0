resources:
- releases.yaml
- secret.yaml
- web.yaml
