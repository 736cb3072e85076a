"""Python over Arrow arrays, imported only by a query that needs it."""
