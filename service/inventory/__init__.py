"""What is stored: clusters, nodes, workloads, revisions and pods."""
