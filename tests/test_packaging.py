import json
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def test_the_wheel_runs_outside_the_checkout(tmp_path):
    site = tmp_path / "site"
    install = ["install", "--quiet", "--no-deps", "--no-build-isolation", "--no-index", "--target", site, ROOT]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    source = ROOT / "src" / "tutelage"
    wanted = [path.relative_to(source) for path in source.rglob("*.*") if "__pycache__" not in path.parts]
    assert [path for path in wanted if not (site / "tutelage" / path).is_file()] == []

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, env=environment, text=True)

    assert run("-c", "import tutelage; print(tutelage.__file__)").startswith(str(site))
    run("-m", "tutelage", "init", "p", site / "tutelage" / "example" / "support.csv")
    assert json.loads(run("-m", "tutelage", "status", "p", "--json"))["texts"] == 300
