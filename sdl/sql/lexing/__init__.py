"""From Spark SQL text to the tokens that sqlglot's parser gets."""
