"""What the config says of its data objects and actions."""

import msgspec

from sdl.actions.base import Action
from sdl.config.masking import mask
from sdl.dataobjects.base import DataObject, FrameSource
from sdl.run.dag import Dag


class Item(msgspec.Struct, kw_only=True, rename="camel", omit_defaults=True):
    id: str
    is_action: bool
    type: str
    name: str | None = None
    description: str | None = None
    group: str | None = None
    """An object's layer, or an action's feed."""
    subject_area: str | None = None
    tags: list[str] = []


class Sheet(msgspec.Struct, kw_only=True, rename="camel"):
    item: Item
    defined_at: str | None
    upstream: list[str]
    downstream: list[str]
    """An object's writers and readers, or an action's inputs and outputs."""
    place: str | None = None
    partitions: list[str] = []
    primary_key: list[str] = []
    has_rows: bool = False


def item_of(entity: Action | DataObject) -> Item:
    metadata = entity.metadata
    return Item(
        id=str(entity.id),
        is_action=isinstance(entity, Action),
        type=type(entity).__name__,
        name=metadata.name,
        description=metadata.description and mask(metadata.description),
        group=entity.metadata.feed if isinstance(entity, Action) else entity.metadata.layer,
        subject_area=None if isinstance(entity, Action) else entity.metadata.subject_area,
        tags=list(metadata.tags),
    )


def sheet_of_object(data: DataObject, dag: Dag) -> Sheet:
    return Sheet(
        item=item_of(data),
        defined_at=data.origin.span and str(data.origin.span),
        upstream=dag.writers.get(data.id, []),
        downstream=dag.readers.get(data.id, []),
        place=data.place and mask(data.place),
        partitions=list(data.partition_columns),
        primary_key=list(data.primary_key),
        has_rows=isinstance(data, FrameSource) and not data.frame_problem(),
    )


def sheet_of_action(action: Action) -> Sheet:
    return Sheet(
        item=item_of(action),
        defined_at=action.origin.span and str(action.origin.span),
        upstream=[input.id for input in action.inputs],
        downstream=[output.id for output in action.all_outputs],
    )
