"""Spreadsheets: their cells, their formulas and merges, and the choice among their sheets."""
