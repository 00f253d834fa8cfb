"""`plan`: how many rows a validation needs."""
