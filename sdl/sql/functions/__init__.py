"""The rules for Spark's functions and operators, in a package for each family."""
