apiVersion: v1
kind: Secret
metadata:
    name: cluster-secrets
    namespace: flux-system
stringData:
    DOMAIN: ENC[AES256_GCM,data:EZdRnyE7Xy5t+YeDwRil0da1QA==,iv:v4nmKI5yz3GY9nILl9VmDakc9+T6x/wxhWBFKIrT3RI=,tag:9Phw76XbvfEqW5PLX/2WxQ==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBhWTVrTC9CUWVLS2phYzN6
            OW1EUWZqYzJVdk56dzd1SDhGSG5UUTMrWTNFCnBZb0VhZGYyRkM1dDJaWWZzcGRR
            MGFQdWd2NHhCNjZRdFZpajd2R0hYdW8KLS0tIGNOMTFRMzc0ZFVUd1UvbEJHWlhR
            NjNFRk9zaFJVNUtyNGVkZXRSY0pCUHMKFG1e26dpePCd01PldCFwV8YO2kFpQTx0
            dUkAnG1Flq0+ZsUjXdBYuIcp8HdBjooGChfkpvwUh19E99tgEGcwkQ==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1shqxsdd7ce6g08kfh6mlvm8668405ynnqdd9j697c7wftjpqt3qs9en580
    encrypted_regex: ^(data|stringData)$
    lastmodified: "2026-12-26T07:02:51Z"
    mac: ENC[AES256_GCM,data:4EYaY0Eq9/YVCazacvrBWmeO+y/KfiOzXdO1ftBCfX2Ft73r08QGtid8QAlG2W2QJdUjimd0KrEFkcmjHTAWmltInGNpBuUsl4VM2rVB41dcUqk78UCpsU4iM+yQtnNUCGoXxnaRGaLSnr06i1oJgmZhCLrDEteNUsiI8wP+T4o=,iv:8w6WzT/l0BzaN0S6LwTOgPZjDwJi/VG0/LQxpVMwLnE=,tag:QLP++o+KmbEIn9IDjbznwg==,type:str]
    version: 3.13.3
