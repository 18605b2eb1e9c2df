"""The `podledger` command."""
