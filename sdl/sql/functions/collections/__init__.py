"""Arrays, maps, structs and JSON."""
