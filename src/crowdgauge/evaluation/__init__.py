"""Metrics and comparison figures."""
