"""Times sdl beside other tools that do the same work."""
