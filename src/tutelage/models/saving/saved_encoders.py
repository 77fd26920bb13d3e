from tutelage.features.embeddings import Embeddings
from tutelage.features.encoders import hub
from tutelage.models.encoder_folder import FOLDER, are_ours, copy
from tutelage.models.encoder_folder import EncoderFolder as Encoders
from tutelage.models.fast.predictor import FastPredictor
from tutelage.models.model import Predictor
from tutelage.models.slow.blend import BlendPredictor

__all__ = ["FOLDER", "Encoders", "are_ours", "copy", "used_by"]


def used_by(predictor: Predictor) -> list[hub.EncoderFiles]:
    if isinstance(predictor, BlendPredictor):
        used = [*used_by(predictor.fast), *(member.files for member in predictor.slow.members.values())]
        return list({files.revision: files for files in used}.values())
    source = predictor.featuriser.source if isinstance(predictor, FastPredictor) else None
    return [source.files] if isinstance(source, Embeddings) else []
