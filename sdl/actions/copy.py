from __future__ import annotations

from collections.abc import Iterator, Mapping

from sdl.actions.loaders import Loader, merge_loader
from sdl.actions.one_to_one import OneToOneAction
from sdl.actions.save_options import SaveModeMergeOptions, SaveModeOptions
from sdl.context import Context
from sdl.dataobjects.base import FileSource, FrameTarget, Reading, SaveMode, Writable
from sdl.errors import SdlError
from sdl.storage.folder import remove_if_unchanged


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

    def linked_problems(self) -> Iterator[SdlError]:
        yield from super().linked_problems()
        if self.delete_data_after_read and not isinstance(self.input_id.target, FileSource):
            message = (
                f"deleteDataAfterRead deletes files, but {self.input_id.target.label} is no folder of files"
            )
            yield SdlError(message, self.span_of("delete_data_after_read"), "use a housekeepingMode")
        if self.delete_data_after_read and self.save_mode(self.output_id.target) == "Ignore":
            message = "with saveMode Ignore, deleteDataAfterRead would delete rows that were never written"
            yield SdlError(message, self.span_of("delete_data_after_read"))

    def after_publishing(self, context: Context, readings: Mapping[str, Reading]) -> None:
        if self.delete_data_after_read:
            with self.input_id.target.blamed():
                for file in readings[self.input_id.id].files:
                    remove_if_unchanged(file)
