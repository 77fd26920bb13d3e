"""All SQL: the project database and the cache of encoder features."""

from functools import partial
from pathlib import Path

from tutelage.store.catalogue import Catalogue
from tutelage.store.copying import copy_database
from tutelage.store.corpus import Corpus
from tutelage.store.database import Database
from tutelage.store.guesses import Guesses
from tutelage.store.log import AnswerLog
from tutelage.store.notes import Notes
from tutelage.store.people import People
from tutelage.store.staging import Staging


class Store:
    """The parts of one `project.db`. They share a connection, so `transaction` can span them."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        database = Database(folder, create=create)
        self.folder = folder
        self.cache_folder = folder.absolute() / "cache"
        self.transaction, self.close = database.transaction, database.close
        self.copy_to = partial(copy_database, database)
        self.catalogue, self.corpus, self.notes = Catalogue(database), Corpus(database), Notes(database)
        self.log, self.people = AnswerLog(database, self.catalogue), People(database, self.catalogue)
        self.guesses, self.staging = Guesses(database, self.catalogue), Staging(database)
