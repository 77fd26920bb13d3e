"""Trials as runs in Weights & Biases. It is sent settings and scores, and never a text or a label."""

import os
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tutelage.errors import InputError, quote
from tutelage.progress import Reporter
from tutelage.research.search.search import Search, TrialRecord

# Left on, it would also send the console's output, the command line, the code's origin and facts about the machine.
_NOTHING_ELSE: dict[str, Any] = {
    "silent": True,
    "console": "off",
    "disable_git": True,
    "disable_code": True,
    "save_code": False,
    "x_disable_meta": True,
    "x_disable_stats": True,
    "x_disable_machine_info": True,
    "x_save_requirements": False,
}


class Tracker:
    def __init__(self, project: str, folder: Path, reporter: Reporter) -> None:
        if not find_spec("wandb"):
            raise InputError("--wandb needs Weights & Biases. Install Tutelage with its extra: scripts/install wandb.")
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        import wandb

        try:
            mode = wandb.Settings(project=project) and wandb.setup().settings.mode
            ready = mode in ("offline", "dryrun", "disabled") or wandb.login(prompt=False, verify=False)
        except (ValueError, wandb.Error) as error:
            raise InputError(f"Weights & Biases refuses --wandb {quote(project)}: {error}") from None
        if not ready:
            raise InputError("Weights & Biases has no key. Run `wandb login`, or set WANDB_MODE=offline.")
        self._wandb, self._project, self._folder, self._reporter = wandb, project, folder, reporter

    def log(self, search: Search, record: TrialRecord) -> None:
        try:
            with self._wandb.init(
                project=self._project,
                dir=self._folder,
                group=f"{search.question.name}-{search.key[:6]}",
                name=f"trial-{record['number']}",
                config={"model": search.space.model.name, "method": search.method, **record["settings"]},
                settings=self._wandb.Settings(**_NOTHING_ELSE),
            ) as run:
                run.log(
                    {search.question.metric: record["score"], "state": record["state"], "seconds": record["seconds"]}
                )
        except self._wandb.Error as error:
            self._reporter.warn(f"Trial {record['number']} is kept here, but Weights & Biases did not take it: {error}")
