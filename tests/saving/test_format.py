"""A snapshot of all that a saved model relies on.

If this fails, files that users hold would open wrongly. Undo the change, or write a migration in io/models, see that
the older fixtures give their rows, and then run this file as a script to take the snapshot again.
"""

import dataclasses
import hashlib
import json
import pkgutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, rccgan, vqdiffusion
from synthcity_fairvq.io.models.file import VERSION
from synthcity_fairvq.io.models.tree import CLASSES

pytestmark = pytest.mark.both_installs
SNAPSHOT = Path(__file__).with_name("format.json")
# What sampling reads, and no file holds.
CONSTANTS = """
    fairness.classes:MOST_CLASSES fairness.draws:_GOLDEN fairness.groups:ANY fairness.repair:FADE
    fairness.quantile_map:RANKS
    pipeline.critic:MOST_REDRAWS trees.resampling:AT_ONCE
    neural.encoding:KNOTS neural.segments:LIMIT pipeline.sample:MOST_CELLS pipeline.sample:MOST_ROWS
    pipeline.seeds:KEY_BLOCKS rccgan.generator:CHUNK rccgan.generator:LOGIT_LIMIT rccgan.networks:NOISE_BIN
    rccgan.networks:POSITIONS rccgan.resampling:NEARNESS rccgan.resampling:POOL table.disclosure.keys:KEY_BLOCK
    table.disclosure.keys:ROOMY table.disclosure.keys:_GOLDEN table.types.dates:_HALF_PERIOD
    vqdiffusion.model:CPU_BATCH vqdiffusion.refiner:CERTAIN vqdiffusion.refiner:N_SIGMA_FREQUENCIES
""".split()  # noqa: SIM905


def _constant(name):
    value = pkgutil.resolve_name(f"synthcity_fairvq.{name}")
    return hashlib.sha256(value.round(9).tobytes()).hexdigest()[:16] if isinstance(value, np.ndarray) else value


def _weights(generator, preset):
    table = pd.DataFrame({"label": list("abc") * 20, "number": np.linspace(0, 1, 60)})
    small = {"d_refiner": 8, "sampler_steps": 2} if generator is FairDiffuseVQVAE else {"width": 16}
    model = generator(preset=preset, config=small, epochs=1, batch_size=8, verbose=False, random_state=0).fit(table)
    return " ".join(sorted(model.fitted.engine.weights))


def snapshot():
    presets = {FairDiffuseVQVAE: vqdiffusion.PRESETS, RCCGAN: rccgan.PRESETS}
    return {
        "version": VERSION,
        "fields": {tag: " ".join(sorted(f.name for f in dataclasses.fields(cls))) for tag, cls in CLASSES.items()},
        "weights": {f"{each.name} {name}": _weights(each, name) for each, names in presets.items() for name in names},
        "constants": {name: _constant(name) for name in CONSTANTS},
    }


def test_the_format_is_as_recorded():
    assert snapshot() == json.loads(SNAPSHOT.read_text())


if __name__ == "__main__":
    SNAPSHOT.write_text(json.dumps(snapshot(), indent=1, sort_keys=True) + "\n")
