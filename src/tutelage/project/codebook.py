"""Bring a codebook's labels and descriptions into a project."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from tutelage.data.codebook import Code, with_codebook
from tutelage.progress import Reporter
from tutelage.project import importing
from tutelage.questions import LabelQuestion
from tutelage.store import Store


def import_codebook(store: Store, codes: Sequence[Code], reporter: Reporter) -> None:
    """A row that is as it was last time is passed over, so that what was since edited in the page stays."""
    if not codes:
        return
    with store.transaction(write=True):
        catalogue = store.catalogue
        read_before = set(map(tuple, catalogue.long_setting("codebook")))
        renamed = {old: stored.question.name for stored in catalogue.stored() for old in stored.former_names}
        changed = [
            replace(code, question=renamed.get(code.question, code.question))
            for code in codes
            if astuple(code) not in read_before
        ]
        for question in with_codebook(catalogue.questions(), changed, reporter, whole=len(changed) == len(codes)):
            importing.declare_question(store, question, reporter)
            if isinstance(question, LabelQuestion):
                for label, description in question.descriptions:
                    describe(store, question.name, label, description)
        catalogue.set_long("codebook", [astuple(code) for code in codes])


def describe(store: Store, question: str, label: str, description: str) -> None:
    """A new description calls the answers so far into question."""
    stored = store.catalogue.find(question)
    if description != stored.descriptions.get(label, ""):
        revision = {"revised_after": store.log.last_id()} if description else {}
        store.catalogue.update_label(stored.label_ids[label], description=description, **revision)
