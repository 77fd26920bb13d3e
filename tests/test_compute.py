"""What every executor promises. Ray's side is in test_ray.py."""

import os
from concurrent.futures import BrokenExecutor
from itertools import count, islice

import psutil
import pytest

from tutelage import InputError
from tutelage.compute.executor import report
from tutelage.compute.placement import Placement
from tutelage.progress import Reporter

ENDLESS = """
import os, threading
from tutelage.compute.executor import report
report(os.getpid())
threading.Event().wait()
"""


def opened(processes, **options):
    return Placement().open(Reporter(), processes, **options)


@pytest.mark.parametrize("processes", [0, 2])
def test_map_keeps_the_order_and_reads_little_ahead(processes):
    numbers = count()
    with opened(processes) as executor:
        assert list(islice(executor.map(hex, numbers), 3)) == ["0x0", "0x1", "0x2"]
        assert next(numbers) == 2 + executor.capacity


@pytest.mark.parametrize("processes", [0, 1])
def test_reports_arrive_and_errors_are_raised(processes):
    heard = []
    with opened(processes, hear=heard.append) as executor:
        futures = [executor.submit(report, word) for word in ("one", "two")]
        futures[1].result()
        assert (executor.finished(futures, 0), heard) == (set(futures), ["one", "two"])
        with pytest.raises(ValueError, match="invalid literal"):
            executor.submit(int, "x").result()


def test_a_death_ends_one_task_alone_and_shutting_down_ends_the_others():
    heard = []
    with opened(2, hear=heard.append) as executor:
        endless = executor.submit(exec, ENDLESS)
        assert isinstance(executor.submit(os._exit, 1).exception(), BrokenExecutor)
        assert executor.submit(abs, -1).result() == 1
        while not heard:
            assert not executor.finished([endless], 0.05)
    assert not psutil.pid_exists(heard[0])


def test_a_death_that_nobody_expects_gets_one_message():
    with pytest.raises(InputError, match="A worker process died"), opened(1) as executor:
        executor.submit(os._exit, 1).result()
