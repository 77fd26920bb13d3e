"""How long work tells its caller what is happening."""

import logging
from contextlib import AbstractContextManager, nullcontext

from tutelage.wording import for_caller

_log = logging.getLogger("tutelage")


class Reporter:
    """Writes to the `tutelage` logger. The command line and the encoder's worker have reporters of their own."""

    def note(self, message: str) -> None:
        _log.info(for_caller(message))

    def warn(self, message: str) -> None:
        _log.warning(for_caller(message))

    def holding(self) -> AbstractContextManager[None]:
        """A block whose messages are only of use if it succeeds."""
        return nullcontext()

    def epoch(self, done: int, total: int, best_loss: float) -> None:
        """A network has been validated after another epoch. A search may end the fit by raising."""

    def progress(self, task: str, done: int, total: int) -> None:
        _log.debug("%s: %d of %d", task, done, total)
