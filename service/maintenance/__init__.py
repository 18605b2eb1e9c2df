"""What an administrator does to stored history: retire, forget, prune and verify."""
