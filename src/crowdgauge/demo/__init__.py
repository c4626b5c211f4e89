"""A rendered crowd and its cameras, for trying the product with nothing else at hand."""
