"""What a write knows of the transaction that it is part of."""

from collections.abc import Callable

from sdl.resources import Resources


class Transaction(Resources):
    """One try of an action, or of a group. What is `shared`, such as a database session, ends with it."""

    def __init__(self, is_distributed: bool = False) -> None:
        super().__init__()
        self.is_distributed = is_distributed
        """Whether its writes cannot commit as one, so that each will be asked to `prepare`."""
        self.follow_ups: list[Callable[[], object]] = []

    def after_commit(self, follow_up: Callable[[], object]) -> None:
        """If the process dies in between, it is left out."""
        self.follow_ups.append(follow_up)
