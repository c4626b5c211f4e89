"""A frame into an Estimate."""
