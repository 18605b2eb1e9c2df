"""podledger: what Kubernetes reserves for each pod, why, and for how long."""
