apiVersion: apps/v1
kind: Deployment
metadata:
    name: shop
    annotations:
        licence: ENC[AES256_GCM,data:HR91vWVZuIQCZFb8,iv:O8XTRJUzO2gko3KTGs0Yzka9Xh4tVcCMZzLzoRSKucQ=,tag:ok45/V+wB7GS45EIqHuOQg==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBkSnZjeTZRdzdDZzJiei9C
            WTdLbTVoWFRvWit0Y0E3aVFnL0piRVY3dldnCmRrVnhOdklwS2J4NzhJZ2RWR09m
            WkhiUFFpZDhxdDJpKzRpWkxQc1laVWMKLS0tIFd0TG1ycEM4Sk1tNDU2ei8wdGlR
            bjBiWWFiUFhubXJOa1VLMkdvNDRxbU0KZb9WOTU+ir2orvNodjBVbsd4jl5dXsje
            yTW9AlgS/smHdP2g53C1gXSh/xkSgRlbuCJ4kThnA/DPw8Q9WqJNOg==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1shqxsdd7ce6g08kfh6mlvm8668405ynnqdd9j697c7wftjpqt3qs9en580
    encrypted_regex: ^licence$
    lastmodified: "2026-12-26T07:02:51Z"
    mac: ENC[AES256_GCM,data:rTS4Q53PeF0Lg+OuQyHKzWQu2gNZJyMbrrwtw6nXKtim0ThqA7lulphpOHt/WhaqWT45kP/X9bd7ne5PRKx6aHKOdKM3mO+wyoukxZbpLCJExvnXUGPCM+3vQajlF1WgmMqsr183LtM2FWJNRvPiWLGLBhDpSygqLFtEu3Mp74Q=,iv:8V4UCCkr014vpNlqrLxvSmTdlTGWiG4bNCsg5/qUiRQ=,tag:37IVozb34kbSAUaKRZJbiw==,type:str]
    version: 3.13.3
