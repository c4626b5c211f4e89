"""A count on paper: a picture to publish, and a record of the method."""
