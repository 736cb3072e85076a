"""What an action does in each phase."""
