"""The outside world in, model objects out."""
