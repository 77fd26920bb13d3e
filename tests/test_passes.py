"""How often an import reads its file."""

import hashlib
import io
from pathlib import Path

import pytest
from support import write_csv

from tutelage import Project


@pytest.mark.parametrize("rows", [300, 3000])
def test_an_import_reads_its_file_at_most_twice(tmp_path, monkeypatch, rows):
    cells = [[at, f"{'word ' * 500}{at}", "ab"[at % 2], at % 5 + 0.5] for at in range(rows)]
    file = write_csv(tmp_path / "in.csv", ["id", "text", "label", "score"], cells)
    content, sizes, usual_open = file.read_bytes(), [], Path.open

    class Counting(io.FileIO):
        def readinto(self, buffer):
            sizes.append(super().readinto(buffer))
            return sizes[-1]

    def counting_open(path, *args, **options):
        return io.BufferedReader(Counting(path)) if path == file else usual_open(path, *args, **options)

    monkeypatch.setattr(Path, "open", counting_open)
    with Project.create(tmp_path / "p", file, id="id", targets=["label", "score"], encoder="none") as project:
        assert len(project.answers()) == rows
        assert project.store.corpus.sources()[0].digest == hashlib.sha256(content).hexdigest()
    assert len(content) <= sum(sizes) <= 2 * len(content)
