"""What the rules in `sdl.sql.functions` are written with."""
