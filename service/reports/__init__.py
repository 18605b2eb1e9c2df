"""What was reserved over time: windows, dimensions, queries and prices."""
