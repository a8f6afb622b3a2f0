apiVersion: v2
name: previous
version: 1.0.0
description: CRDs that are shaped and owned like those of External Secrets Operator.
