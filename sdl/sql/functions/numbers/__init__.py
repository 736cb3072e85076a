"""Numbers and conditionals."""
