"""Bytes to typed objects, within stated limits."""
