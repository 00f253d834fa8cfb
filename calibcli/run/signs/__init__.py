"""What a run looks for that could be why a bad model looks good. Each sign is a note."""
