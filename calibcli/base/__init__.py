"""What every other part may use: errors, notes, limits, threads and progress."""
