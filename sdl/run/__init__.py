"""From config files to a finished run: validation, selection, the DAG, the phases and the record."""
