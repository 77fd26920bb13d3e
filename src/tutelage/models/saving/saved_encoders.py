"""Former names."""

from tutelage.models.encoder_folder import FOLDER

__all__ = ["FOLDER"]
