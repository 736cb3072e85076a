"""What is known of the columns of every data object, and of their sources, with no connection."""
