from __future__ import annotations

from sdl.actions.loaders import Loader, merge_loader
from sdl.actions.one_to_one import OneToOneAction
from sdl.actions.save_options import SaveModeMergeOptions, SaveModeOptions
from sdl.dataobjects.base import FrameTarget, SaveMode, Writable


class CopyAction(OneToOneAction, frozen=True, kw_only=True):
    """Reads the rows of one object, transforms them and writes them to another."""

    delete_data_after_read: bool = False
    """Deletes the files that were read, once the output is published."""
    save_mode_options: SaveModeOptions | None = None
    """Overrides the output's `saveMode`."""

    @property
    def deletes_after_read(self) -> bool:
        return self.delete_data_after_read

    def save_mode(self, output: Writable) -> SaveMode:
        return self.save_mode_options.mode if self.save_mode_options else output.default_save_mode

    def states_save_mode(self, output: Writable) -> bool:
        return self.save_mode_options is not None or super().states_save_mode(output)

    def loader(self, output: FrameTarget) -> Loader:
        if isinstance(self.save_mode_options, SaveModeMergeOptions):
            return merge_loader(output, self.save_mode_options)
        return super().loader(output)
