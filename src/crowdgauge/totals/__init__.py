"""One total from overlapping photos or a panning video."""
