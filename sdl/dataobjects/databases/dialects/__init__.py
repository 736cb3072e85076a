"""One subclass of `Database` for each kind of database. Each module imports its driver."""
