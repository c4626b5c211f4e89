"""An Estimate into zones, metres and alerts."""
