"""Tables of databases. `table.py` has the data object, and `dialects/` what differs between them."""
