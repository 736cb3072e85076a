"""Each module writes a pipeline as one tool's project, and gives the command that runs it."""

from pathlib import Path

PROGRAMS = Path(__file__).parent / "programs"
"""Scripts that run in the peers' environments."""
