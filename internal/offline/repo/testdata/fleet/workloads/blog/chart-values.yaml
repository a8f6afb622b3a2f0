# .sourceignore keeps this from the build.
replicas: 2
