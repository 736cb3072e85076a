"""Takes a project's Python code to the machines of a cluster."""

import atexit
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp
from typing import NamedTuple

from sdl.config.model import Text
from sdl.config.user_code import PythonObject


class Parcel(NamedTuple):
    """It holds none of the config, which may have secrets."""

    name: str
    folder: Path | None
    """None for installed code, which the other machines must have installed too."""
    sources: dict[str, bytes]
    """By path within the folder."""

    @property
    def packages(self) -> set[str]:
        return {Path(name).parts[0].removesuffix(".py") for name in self.sources}


_unpacked: list[tuple[Parcel, Path]] = []
"""The latest. Spark uses a Python process for many tasks, and perhaps for another version of the code."""


def pack(source: PythonObject) -> Parcel:
    """With each module and package of its project that has been imported so far."""
    folder = source.project_folder
    files = _imported_from(folder) if folder else ()
    return Parcel(
        str(source.name), folder, {f.relative_to(folder or "").as_posix(): f.read_bytes() for f in files}
    )


def _imported_from(folder: Path) -> Iterator[Path]:
    for name, module in list(sys.modules.items()):
        if "." not in name and name != "sdl":
            if getattr(module, "__file__", None) == str(folder / f"{name}.py"):
                yield folder / f"{name}.py"
            elif (folder / name).is_dir() and str(folder / name) in getattr(module, "__path__", ()):
                yield from (folder / name).rglob("*.py")


def unpack(parcel: Parcel) -> PythonObject:
    if parcel.folder is None:
        return PythonObject(Text(parcel.name), None)
    if not _unpacked or _unpacked[0][0].sources != parcel.sources or _unpacked[0][0].folder != parcel.folder:
        stale = _unpacked.pop()[0].packages if _unpacked else set()
        for name in [name for name in sys.modules if name.partition(".")[0] in stale]:
            del sys.modules[name]
        _unpacked.append((parcel, _placed(parcel, parcel.folder)))
    return PythonObject(Text(parcel.name), _unpacked[0][1])


def _placed(parcel: Parcel, home: Path) -> Path:
    """Where this machine shares the project's folder, the code also finds the data files beside it."""
    if all(
        (home / name).is_file() and (home / name).read_bytes() == code
        for name, code in parcel.sources.items()
    ):
        return home
    folder = Path(mkdtemp(prefix="sdl-code-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for name, code in parcel.sources.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(code)
    return folder
