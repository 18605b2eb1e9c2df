"""What can be asked of the stored history. Each function is one request, and owns its transaction."""
