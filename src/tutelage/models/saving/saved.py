"""Former names."""

from tutelage.models.model import Model, load
from tutelage.models.model import read_model as read
from tutelage.models.saving.folder import check_model_destination, version_of

__all__ = ["check_model_destination", "load", "read", "save", "version_of"]
save = Model.save
