"""Watches a live model: each period is set against a reference, and evidence adds up to alarms."""
