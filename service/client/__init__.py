"""The side that talks to a running podledger: pushing files, and collecting from a cluster."""
