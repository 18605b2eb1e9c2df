"""Statements: reports that are frozen for a bill."""
