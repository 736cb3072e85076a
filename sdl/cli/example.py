"""`sdl new`"""

import shlex
import shutil
from pathlib import Path

import sdl
from sdl.config.files import ENVIRONMENTS_FOLDER, check_environment_name
from sdl.errors import SdlError

_PACKAGE = Path(sdl.__file__).parent
_HOMES = (_PACKAGE / "example", _PACKAGE.parent / "feeds")
"""In an installed package, and in a checkout."""


def write_example(folder: Path, environment: str | None) -> str:
    """Gives what to tell the user."""
    feeds = folder / "feeds"
    if feeds.exists():
        raise SdlError(f"{feeds} exists already", hint="choose another folder")
    if environment:
        check_environment_name(environment)
    shutil.copytree(next(home for home in _HOMES if home.is_dir()), feeds, copy_function=shutil.copyfile)
    extras = {folder / ".gitignore": "/.sdl/\n/data/\n"}
    if environment:
        extras[feeds / ENVIRONMENTS_FOLDER / f"{environment}.conf"] = (
            f"# Overrides for --env {environment}.\n"
        )
    for path, content in extras.items():
        if not path.exists():
            path.write_text(content)
    return (
        f"Wrote the example to {feeds}. Try it:\n\n"
        f"  cd {shlex.quote(str(folder))}\n"
        "  sdl run --feed-sel download,compute\n"
        "  sdl show btl-distances"
    )
