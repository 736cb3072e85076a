"""What data is where."""
