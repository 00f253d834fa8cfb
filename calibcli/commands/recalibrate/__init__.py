"""Maps from scores to better probabilities, and files rescored with them."""
