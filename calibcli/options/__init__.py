"""What the user can ask for, checked once for the command line and Python alike."""
