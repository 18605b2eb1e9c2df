"""The kinds whose pods are counted. `table` has a row for each."""
