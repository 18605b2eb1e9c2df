"""Storing what a cluster sends. `pipeline` has the steps in order."""
