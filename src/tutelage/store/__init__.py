"""All SQL: the project database and the cache of encoder features."""

from pathlib import Path

from tutelage.store.catalogue import Catalogue
from tutelage.store.corpus import Corpus
from tutelage.store.database import Database
from tutelage.store.log import AnswerLog
from tutelage.store.notes import Notes
from tutelage.store.people import People


class Store:
    """The parts of one `project.db`. They share a connection, so `transaction` can span them."""

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        database = Database(folder, create=create)
        self.folder = folder
        self.cache_folder = folder.absolute() / "cache"
        self.transaction, self.close = database.transaction, database.close
        self.catalogue, self.corpus, self.log = Catalogue(database), Corpus(database), AnswerLog(database)
        self.notes, self.people = Notes(database), People(database)
