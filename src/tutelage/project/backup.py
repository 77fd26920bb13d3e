"""A copy of a project as it stood at one moment, made while people go on answering."""

import shutil
from contextlib import suppress
from pathlib import Path

from tutelage.destinations import check_new_folder
from tutelage.errors import InputError
from tutelage.files import new_folder
from tutelage.progress import Reporter
from tutelage.project.stored_models import StoredModels
from tutelage.store import Store


def back_up(store: Store, path: Path, reporter: Reporter) -> None:
    if path.resolve().is_relative_to(store.folder.resolve()):
        raise InputError(f"{path} is inside the project, and would be lost with it. Name a folder elsewhere.")
    check_new_folder(path)
    with new_folder(path) as draft:
        draft.chmod(store.folder.stat().st_mode | 0o700)  # A private project stays private.
        # Models first, so that none has learnt an answer that the copy lacks.
        with StoredModels(store).locked():
            _copy_models(store.folder / "models", draft / "models")
        store.copy_to(draft, reporter)


def _copy_models(models: Path, copy: Path) -> None:
    """A model never changes once it has its number, and `served` names one that is there already."""
    if not models.is_dir():
        return
    copy.mkdir()
    with suppress(FileNotFoundError):
        shutil.copyfile(models / "served", copy / "served")
    for model in models.iterdir():
        if model.name.isdigit() and model.is_dir():
            # `copytree` would hide a full disk in a list of errors.
            for file in [path for path in model.rglob("*") if path.is_file()]:
                (target := copy / file.relative_to(models)).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, target)
