"""Tokens, and what each may see."""
