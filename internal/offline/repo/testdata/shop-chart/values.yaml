replicas: 1
image: registry.test/shop
removed: default
global: {team: shop}
extra: {enabled: false}
settings: {}
