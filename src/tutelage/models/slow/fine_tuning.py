"""Fine-tune one encoder on all questions at once. A missing answer adds nothing to the loss."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np

from tutelage.features.encoders import hub
from tutelage.features.encoders.tokens import loading, tokens_of
from tutelage.models.interfaces import Kind
from tutelage.models.networks.checkpoint import Checkpoint
from tutelage.models.networks.learning_rates import layer_rates, usual_rate
from tutelage.models.networks.network import seeded
from tutelage.models.networks.training_loop import Schedule, train_epochs
from tutelage.models.recipes import Recipe
from tutelage.models.slow.planning import Plan
from tutelage.models.slow.shared_encoder import Part, SharedEncoder
from tutelage.progress import Reporter

_BATCH_SIZE, _WARM_UP, _WEIGHT_DECAY = 16, 0.1, 0.01
_COVERED = 0.98  # The share of the texts that are read to their end.


def fine_tune(
    files: hub.EncoderFiles,
    texts: list[str],
    targets: Sequence[tuple[Kind, np.ndarray]],
    plan: Plan,
    recipe: Recipe,
    cache: Path,
    reporter: Reporter,
    seconds: float = math.inf,
) -> SharedEncoder:
    """`targets` are per question, from `Question.encode`, with a row of NaN for a missing answer."""
    seed, given = recipe.seed, recipe.rates
    with loading(files.name):
        tokens = tokens_of(files)
    covering = int(np.quantile([len(ids) for ids in tokens.ids(texts)], _COVERED, method="inverted_cdf"))
    parts = [Part.of(kind, encoded) for kind, encoded in targets]
    tuned = SharedEncoder(files, parts, 0, max(1, min(covering, plan.max_tokens, tokens.room)), {})
    with seeded(np.random.default_rng(seed)):
        network = tuned.network()
    tuned.frozen = min(int(plan.frozen_share * files.layers), len(network.layers) - 1)
    network.freeze(tuned.frozen, 0, False)

    rows, columns = tuned.rows(texts), [(part.kind, where) for part, where in zip(parts, tuned.columns, strict=True)]
    wanted = np.hstack([(known - part.centre) / part.spread for part, (_, known) in zip(parts, targets, strict=True)])
    identity = json.dumps([tuned.describe(), asdict(plan), asdict(given), seed, texts]).encode() + wanted.tobytes()
    checkpoint = Checkpoint(cache, hashlib.sha256(identity).hexdigest()[:24], seed)
    schedule = Schedule("Fine-tuning", plan.epochs, _BATCH_SIZE, 1.0, _WARM_UP, in_portions=True, seconds=seconds)
    # Fewer layers must each move further.
    top = given.learning_rate or usual_rate(network.head.in_features) / (1 - plan.frozen_share)
    rates = layer_rates(len(network.layers), top, given.layer_decay, given.group_rates)
    embedding_rate = rates[0] if given.group_rates else top
    optimiser = network.optimiser(embedding_rate, rates, given.head_rate, _WEIGHT_DECAY)
    rng = np.random.default_rng(seed)
    network.start_head(columns, wanted)
    if schedule.epochs == 1:
        network.cache_nothing()
    for _ in train_epochs(network, optimiser, rows, columns, wanted, schedule, rng, reporter, checkpoint):
        pass
    tuned.learnt = {
        name: weights.detach().cpu().numpy().astype(np.float16)
        for name, weights in network.named_parameters()
        if weights.requires_grad
    }
    return tuned
