"""Correcting a count, and checking it by sampling."""
