# source-controller excludes this by default.
creation_rules: []
