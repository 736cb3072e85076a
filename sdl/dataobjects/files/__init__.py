"""Objects that are a folder of files: one logic for rows and transfers, and a type for each format."""
