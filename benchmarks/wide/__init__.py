"""The parts of the workload `wide`. Its cases are in `families/`."""
