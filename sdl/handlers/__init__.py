"""What happens when an action or a run has failed or succeeded."""
