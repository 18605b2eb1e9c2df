"""A generated fleet for `podledger serve --demo`."""
