"""A JSON result as the baseline of a comparison: its values and errors stand in for its rows."""
