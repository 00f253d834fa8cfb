"""`compare`: candidates against a baseline."""
