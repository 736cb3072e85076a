"""Runs tasks in threads, each once those before it have ended."""

import contextvars
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from graphlib import TopologicalSorter
from queue import Empty, SimpleQueue

from sdl.cancellation import Cancellation


def run_in_order(
    predecessors: Mapping[str, Sequence[str]],
    task_for: Callable[[str], Callable[[], None] | None],
    workers: int,
    cancelled: Cancellation,
    tick: Callable[[], float | None],
) -> None:
    """`tick` is called before each wait, and gives the seconds after which to call it again."""
    sorter = TopologicalSorter(predecessors)
    sorter.prepare()
    ended: SimpleQueue[tuple[str, Future[None] | None]] = SimpleQueue()

    def note_end(name: str, future: Future[None] | None) -> None:
        ended.put((name, future))

    with ThreadPoolExecutor(workers, thread_name_prefix="sdl-action") as pool:
        try:
            while sorter.is_active():
                for name in sorter.get_ready():
                    if task := task_for(name):
                        pool.submit(contextvars.copy_context().run, task).add_done_callback(
                            partial(note_end, name)
                        )
                    else:
                        note_end(name, None)
                with suppress(Empty):
                    name, future = ended.get(timeout=tick())
                    if future:
                        future.result()
                    sorter.done(name)
        except BaseException:
            pool.shutdown(wait=False, cancel_futures=True)
            cancelled.set()
            raise
