"""The HTTP client that `push`, `report` and the collector share."""
