"""Requests that fit what containers use, and what changing to them would save."""
