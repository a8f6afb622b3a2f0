namespace: fleet-blog
resources: [ks.yaml]
components: [../../components/own-namespace]
