apiVersion: v2
name: podledger
description: What Kubernetes reserves for each pod, why, and for how long
version: 0.1.0
appVersion: 0.1.0
