import threading

import pytest

import tutelage
from tutelage.live.jobs import downloads
from tutelage.live.messages import Progress
from tutelage.live.process import WorkerProcess


def test_the_time_left_follows_the_pace_of_the_present_task(tmp_path, monkeypatch):
    job, shown = downloads.Downloads(tmp_path), []

    def ask(_, request, hear):
        for now, *step in [(0, "a", 10, 100), (4, "a", 30, 100), (9, "b", 0, 8), (12, "b", 2, 8)]:
            monkeypatch.setattr(downloads, "time", type("Clock", (), {"monotonic": lambda now=now: now}))
            hear(Progress(*step))
            shown.append(tuple(job.progress.values()))

    monkeypatch.setattr(WorkerProcess, "start", lambda _: None)
    monkeypatch.setattr(WorkerProcess, "ask", ask)
    job.make("export", "out.csv")[0].cleanup()
    assert shown == [("a", 0.1, None), ("a", 0.3, 14), ("b", 0, None), ("b", 0.25, 9)]
    assert job.progress is None


def test_a_cancelled_export_leaves_the_way_free_for_the_next(run, tmp_path, monkeypatch):
    run("init p train.csv --encoder none")
    job, send = downloads.Downloads(tmp_path / "p"), WorkerProcess.send
    with monkeypatch.context() as patch, pytest.raises(tutelage.InputError, match="Cancelled"):
        patch.setattr(WorkerProcess, "send", lambda *given: (send(*given), threading.Thread(target=job.cancel).start()))
        job.make("export", "out.csv", predictions=True)
    folder, _ = job.make("export", "out.csv")
    with folder:
        assert (tmp_path / folder.name / "out.csv").read_text().startswith("text,")
