"""Lists and watches a cluster, and sends what it sees to the service."""
