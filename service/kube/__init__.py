"""Kubernetes' own rules. No I/O and no clock."""
