"""Reading a Prometheus: pods from the series of kube-state-metrics, and their usage from those of cAdvisor."""
