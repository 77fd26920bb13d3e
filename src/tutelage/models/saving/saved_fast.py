"""Former names."""

from tutelage.models.fast.predictor import FastPredictor

describe, restore = FastPredictor.state, FastPredictor.restore
