"""Counting rounds aloud, and showing that a long solve or search is under way."""

import multiprocessing
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol, TypeAlias

import rich.progress
from rich.console import Console
from rich.progress import track

Progress: TypeAlias = bool | Callable[[int, int], object] | None

_PATIENCE = 1.0
"""Work that ends within this many seconds shows nothing."""
_ONE_BAR = threading.Lock()
"""Held by the outermost work, since two bars would draw over each other."""


class Report(Protocol):
    """Says how much of the work is done, and may give its bar another title."""

    def __call__(self, done: int, total: int, title: str | None = None) -> object: ...


def counted(total: int, progress: Progress, title: str) -> Iterable[int]:
    """1 to `total`, shown as a bar on standard error or reported to a function."""
    rounds = range(1, total + 1)
    if callable(progress):
        return _reported(rounds, progress)
    if progress:
        return track(rounds, title.replace("[", r"\["), console=Console(stderr=True))
    return rounds


def watched(progress: Progress, title: str) -> AbstractContextManager[Report]:
    """For work that has no rounds to count: a passing bar, or reports to a function."""
    if callable(progress):
        return nullcontext(lambda done, total, title=None: progress(done, total))
    return _passing_bar(title, delay=0.0) if progress else nullcontext(_unheard)


def on_terminal(title: str) -> AbstractContextManager[Report]:
    """Shows a passing bar while work that nobody asked to watch takes long, if on a terminal.

    It gives a function to pass as `progress`. Until that is called, the bar only shows the time.
    """
    seen = sys.stderr and sys.stderr.isatty() and multiprocessing.parent_process() is None
    return _passing_bar(title, delay=_PATIENCE) if seen else nullcontext(_unheard)


@contextmanager
def _passing_bar(title: str, delay: float) -> Iterator[Report]:
    """It appears on standard error after `delay` seconds, and is wiped when the work ends."""
    if not _ONE_BAR.acquire(blocking=False):
        yield _unheard
        return
    bar = rich.progress.Progress(
        rich.progress.TextColumn("{task.description}", markup=False),
        rich.progress.BarColumn(),
        rich.progress.TimeElapsedColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    task, timer = bar.add_task(title, total=None), threading.Timer(delay, bar.start)
    try:
        timer.start()
        yield lambda done, total, title=None: bar.update(
            task, completed=done, total=total, description=title
        )
    finally:
        _ONE_BAR.release()
        timer.cancel()
        timer.join()
        if bar.live.is_started:
            bar.stop()


def _unheard(done: int, total: int, title: str | None = None) -> None:
    """The report that nobody asked for."""


def _reported(rounds: range, report: Callable[[int, int], object]) -> Iterator[int]:
    for t in rounds:
        yield t
        report(t, len(rounds))
