"""Results into rows, heat maps and charts."""
