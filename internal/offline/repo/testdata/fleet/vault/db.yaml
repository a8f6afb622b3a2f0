DB_PASSWORD: ENC[AES256_GCM,data:9azdrbWIN2f9fN8tYA==,iv:/izQHTHl8RLrX83fh5uwXHmiVncq8iHOEQXzTLYKB6M=,tag:y12vElt9GNOjKDzaqa9omA==,type:str]
sops:
    age:
        - enc: |
            -----BEGIN AGE ENCRYPTED FILE-----
            YWdlLWVuY3J5cHRpb24ub3JnL3YxCi0+IFgyNTUxOSBlSXdjZS90NXNvSlBRRzND
            V3d1a0Zra2gyVDFFNDIvVmhyeVNDck43d1M4CkZURStvMzc1VlV2U3BsYUkzTU80
            SEJGcEJXbVF2b1VrSitlM1AzdmVwb28KLS0tIGdPc2V5dldCbW5GclBTRFZCT2V1
            YUcxT1dEVjZZTVp5QURuYTJkdCsybW8KvBFOo1ZWAi1zyQ/kndPRCE/XxrhQ+ixC
            oWlzBFHeGpTd07iIeWxjkznFOR/b3daEhCf+sgPtncG5WQkCPelLrA==
            -----END AGE ENCRYPTED FILE-----
          recipient: age1shqxsdd7ce6g08kfh6mlvm8668405ynnqdd9j697c7wftjpqt3qs9en580
    lastmodified: "2026-12-26T07:02:51Z"
    mac: ENC[AES256_GCM,data:ak6EjgSqVmslNoHZhJfaHDWHOyVaAX1Uw/XarWC+goikD2LeACSYp4PGaO6nabKDe8pEknVEL4DPN3PWacUIVNgUkLLM+8r/C6m3ztkJKVHLvwvzhE76lD17RgOZKCx6PYVeY0bs3TkRtyIR7AD+T2PBxiCObU52CLEgMP0L7tw=,iv:PjGRqgWVBhiKi3+b9gU1WjmoyHdYpYmggN9BNc0gx1c=,tag:/zYmPnZ4NvHutFo1TapIIA==,type:str]
    unencrypted_suffix: _unencrypted
    version: 3.13.3
