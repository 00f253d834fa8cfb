"""`simulate`: predictions of known quality."""
