"""Messages and progress on standard error; results on standard output."""

import json
import os
import re
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from tutelage.errors import counted
from tutelage.progress import Reporter
from tutelage.reports.cells import duration

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
_LOG_EVERY_SECONDS = 10
_PACE_SECONDS = 86_400  # One step can take many minutes, so the pace is judged over a long time.


def _plain(message: str, style: str = "") -> Text:
    """Users' text is never read as markup or as an escape sequence."""
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], message), style)


class Terminal(Reporter):
    def __init__(self) -> None:
        self._console = Console(stderr=True, soft_wrap=True)
        self._bar: Progress | None = None
        self._task: str | None = None
        self._logged: int | None = None
        self._logged_at = 0.0
        self._began = (0.0, 0)  # When the task was first heard of, and how far it was.
        self._held: list[Text] | None = None

    def note(self, message: str) -> None:
        self._say(_plain(message))

    def warn(self, message: str) -> None:
        self._say(_plain(f"Warning: {message}", "yellow"))

    def fail(self, message: str) -> None:
        self.close()
        self._say(_plain(f"Error: {message}", "red"))

    @contextmanager
    def holding(self) -> Iterator[None]:
        """Keep messages back until the block succeeds, so that bad input gets one message and no false news."""
        held: list[Text] = []
        self._held = held
        try:
            yield
        finally:
            self._held = None
        for message in held:
            self._say(message)

    def progress(self, task: str, done: int, total: int) -> None:
        if task != self._task:
            self.close()
            if done >= total:
                return
            self._task, self._logged_at, self._began = task, -_LOG_EVERY_SECONDS, (time.monotonic(), done)
        if self._console.is_terminal:
            if self._bar is None:
                columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn()
                self._bar = Progress(
                    *columns,
                    TimeRemainingColumn(),
                    console=self._console,
                    redirect_stdout=False,
                    refresh_per_second=4,
                    speed_estimate_period=_PACE_SECONDS,
                )
                self._bar.add_task(task, total=total, completed=done)
                self._bar.start()
            self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        elif done >= total or (done != self._logged and time.monotonic() - self._logged_at >= _LOG_EVERY_SECONDS):
            self._logged, self._logged_at = done, time.monotonic()
            since, at_first = self._began
            left = (self._logged_at - since) * (total - done) / (done - at_first) if at_first < done < total else 0
            self._console.print(
                _plain(f"{task}: {done / total:.0%}" + (f", about {duration(left)} left" if left else ""))
            )
        if done >= total:
            self.close()

    def close(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = self._task = self._logged = None

    def _say(self, message: Text) -> None:
        if self._held is None:
            self._console.print(message)
        else:
            self._held.append(message)


terminal = Terminal()


def say_written(rows: int, output: Path) -> None:
    terminal.note(f"Wrote {counted(rows, 'row')} to {'standard output' if output == Path('-') else output}.")


@contextmanager
def reader_may_leave() -> Iterator[None]:
    """A reader of standard output that has seen enough, such as `head`, is no error."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again as it ends.


def print_json(value: object) -> None:
    json.dump(value, sys.stdout, indent=2, allow_nan=False)
    print()


def print_line(line: str) -> None:
    Console(soft_wrap=True).print(_plain(line))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, text_columns: int = 1) -> None:
    table = Table(box=None, padding=(0, 0, 0, 2))
    for index, title in enumerate(header):
        table.add_column(_plain(title), justify="left" if index < text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*map(_plain, row))
    Console().print(table)
