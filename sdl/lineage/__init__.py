"""Views of a pipeline for people: its graph, the ways of a column, previews, profiles and schemas."""
