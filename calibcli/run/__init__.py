"""One run: choose what to compute, measure each model and group, and judge the results."""
