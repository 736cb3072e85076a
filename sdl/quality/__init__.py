"""Constraints and expectations: what they say, and how rows are held to them."""
