"""The HTTP front of the job runner."""
