"""What was watched, afterwards: the history file, and the charts, tables and report made of it."""
