"""The `saveModeOptions` of a CopyAction."""

from collections.abc import Mapping
from typing import ClassVar

from sdl.config.catalog import Catalog
from sdl.config.model import ConfigObject, Text
from sdl.dataobjects.base import SaveMode
from sdl.expressions import Expression


class SaveModeOptions(ConfigObject, frozen=True, kw_only=True):
    catalog: ClassVar[Catalog | None] = Catalog(
        "SaveModeOptions",
        "sdl.save_mode_options",
        dict.fromkeys(("SaveModeGenericOptions", "SaveModeMergeOptions"), "sdl.actions.save_options"),
    )

    @property
    def mode(self) -> SaveMode:
        raise NotImplementedError


class SaveModeGenericOptions(SaveModeOptions, frozen=True, kw_only=True):
    """Another save mode for this action's write."""

    save_mode: SaveMode
    """Takes the place of the output's `saveMode`."""

    @property
    def mode(self) -> SaveMode:
        return self.save_mode


class SaveModeMergeOptions(SaveModeOptions, frozen=True, kw_only=True):
    """Merges by the table's primary key. In SQL, the stored row is `existing` and the incoming one `new`."""

    additional_merge_predicate: Expression | None = None
    """What must hold for a match, besides equal keys."""
    delete_condition: Expression | None = None
    """Deletes a matched row, and keeps an unmatched one from being inserted. It is tested first."""
    update_condition: Expression | None = None
    """Updates the `updateColumns` of a matched row; by default, always."""
    update_columns: tuple[Text, ...] = ()
    """The columns that `updateCondition` sets; by default, all that the incoming rows have."""
    update_existing_condition: Expression | None = None
    """Updates all columns of a matched row that meets neither of the other conditions."""
    insert_condition: Expression | None = None
    """Inserts an unmatched row; by default, always."""
    insert_columns_to_ignore: tuple[Text, ...] = ()
    """Columns that the conditions can use, but that the table does not get."""
    insert_values_override: Mapping[str, Expression] = {}
    """For each of these columns, the value that an inserted row gets."""

    @property
    def mode(self) -> SaveMode:
        return "Merge"
