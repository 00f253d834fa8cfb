"""The search for segments of the rows whose risks are further off than elsewhere.

`screening` ranks every segment from sums, `verifying` tests the best on their rows, and `search`
repeats the two on what the segments found so far leave unexplained. `results` measures
what was found.
"""
