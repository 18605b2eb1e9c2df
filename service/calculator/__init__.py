"""Answers about a body of manifests that need no database: breakdowns, totals, quotas and diffs."""
