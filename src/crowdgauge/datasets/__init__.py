"""Labels on disk into samples."""
