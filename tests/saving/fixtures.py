"""The models that stand for a format version, and the seeded rows that each must keep giving.

`python tests/saving/fixtures.py FOLDER` writes them with the installed release. Run it once in each of CI's
environments when a version is released, and never again for that version: it leaves existing files alone.
"""

import pickle
import sys
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import numpy as np
import pandas as pd
import xgboost

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, load

ROWS = 150
SMALL = {"d_refiner": 32, "d_autoencoder": 16, "d_prior": 16, "n_blocks": 2}
CENTRES = np.random.default_rng(9).normal(size=(100, 5))
DOMAIN = {"sex": ["man", "woman"], "hired": ["no", "yes"]}
NARROW = {"width": 16, "discriminator_width": 16}


def staff(n=600):
    """A column of every type, and a relation of every kind."""
    rng = np.random.default_rng(0)
    woman, skill, city = rng.random(n) < 0.4, rng.normal(size=n), rng.integers(6, size=n)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=n), "D")
    net, tax, has_loan = rng.integers(100, 900, n), rng.integers(5, 90, n), rng.random(n) < 0.5
    merit = 1.5 * skill - 1.2 * woman + rng.logistic(size=n) - 0.8
    return pd.DataFrame(
        {
            "staff_id": np.arange(1, n + 1),
            "order_id": [f"ORD-{k:05}" for k in rng.permutation(3000)[:n]],
            "uuid": [UUID(bytes=rng.bytes(16), version=4) for _ in range(n)],
            "name": [f"Given{k} Family{k}" for k in range(n)],
            "email": [f"person{k}@example.com" for k in range(n)],
            "remark": [None if k % 3 else f"remark number {k}" for k in range(n)],
            "sex": pd.Categorical(np.where(woman, "woman", "man")),
            "age": rng.integers(20, 66, n),
            "skill": skill.round(2),
            "city": [f"city {k}" for k in city],
            "country": [f"country {k // 2}" for k in city],
            "has_loan": has_loan,
            "rate": np.where(has_loan, rng.uniform(2, 9, n).round(1), np.nan),
            "net": net,
            "tax": tax,
            "total": net + tax,
            "start": start,
            "end": (start + pd.to_timedelta(rng.integers(1, 200, n), "D")).strftime("%d/%m/%Y"),
            "seen": pd.to_datetime(rng.integers(16e8, 17e8, n), unit="s", utc=True).tz_convert("Europe/Paris"),
            "logged": [f"{t.month}/{t.day}/{t.year} {t.hour % 12 or 12}:{t:%M %p}" for t in _moments(rng, n)],
            "wait": pd.to_timedelta(rng.integers(5000, size=n), "s"),
            "quarter": pd.PeriodIndex.from_ordinals(rng.integers(180, 220, n), freq="Q"),
            "fee": [Decimal(int(k)) / 100 for k in rng.integers(100, 9999, n)],
            "price": [f"${k:,.2f}" for k in rng.lognormal(7, 1, n)],
            "children": pd.array(np.where(rng.random(n) < 0.1, None, rng.integers(4, size=n)), "Int64"),
            "pay": (3000 * np.exp(0.1 * merit)).round(2),
            "grade": np.array(["low", "middle", "top"])[np.digitize(merit, [-1.5, 0.8])],
            "hired": np.where(merit > 0, "yes", "no"),
        }
    )


def visits(n=400):
    """The types that are read from text, and relations with exceptions."""
    rng = np.random.default_rng(1)
    town, units, price = rng.integers(3, size=n), rng.integers(1, 9, n), rng.integers(100, 5000, n) / 100
    days, options = _moments(rng, n), np.array(["Bus", "Tram", "Bike", "Car", "Train", "Taxi", "Ferry", "Foot"])
    months = ["Jan", "Feb", "Mär", "Apr", "Mai", "Jun", "Jul", "Aug", "Sep", "Okt", "Nov", "Dez"]
    return pd.DataFrame(
        {
            "sex": rng.choice(["woman", "man"], n),
            "age": rng.integers(20, 66, n),
            "pressure": [f"{high}/{low}" for high, low in rng.integers([100, 60], [160, 99], (n, 2))],
            "lap": [f"{minutes}:{seconds:02}" for minutes, seconds in rng.integers([25, 0], [70, 60], (n, 2))],
            "assay": [f"{k:.1f}" if k >= 2 else "<2.0" for k in rng.lognormal(1.2, 0.7, n)],
            "size": [f"{k / 1000:.3f}M" if k >= 1000 else f"{k:.0f}K" for k in rng.lognormal(7, 1, n)],
            "travel": [";".join(options[rng.random(8) < 0.4]) or None for _ in range(n)],
            "ranking": [", ".join(rng.permutation(list("ABCDEF"))) for _ in range(n)],
            "answer": rng.choice(["Yes", "yes ", "No", "NO"], n, p=[0.4, 0.1, 0.4, 0.1]),
            "called": [f"{t:%Y-%m-%d %H:%M} {'EDT' if 3 < t.month < 11 else 'EST'}" for t in days],
            "booked": [f"{t.day}. {months[t.month - 1]} {t.year}" for t in _moments(rng, n)],
            "paid": rng.integers(44_000, 45_000, n),
            "latitude": (np.array([48.1, 52.5, 50.9])[town] + rng.normal(0, 0.03, n)).round(4),
            "longitude": (np.array([11.6, 13.4, 6.9])[town] + rng.normal(0, 0.03, n)).round(4),
            "units": units,
            "price": price,
            "total": (units * price + (rng.random(n) < 0.05)).round(2),
        }
    )


def clusters(n, seed):
    """More, and tighter, than pruned trees or barely trained networks can keep apart. All are of one size."""
    points = np.resize(CENTRES, (n, 5)) + 0.1 * np.random.default_rng(seed).normal(size=(n, 5))
    return pd.DataFrame(points, columns=list("abcde")).round(3)


def _moments(rng, n):
    return pd.to_datetime(rng.integers(16e8, 17e8, n), unit="s")


def _few(outcome):
    return staff()[["sex", "age", "skill", "city", outcome]]


def _fit(generator, table, config, preset="default", epochs=8, **columns):
    return generator(random_state=0, verbose=False, epochs=epochs, preset=preset, config=config).fit(table, **columns)


MODELS = {
    "every-type": lambda: _fit(
        FairDiffuseVQVAE, staff().drop(columns=["grade", "hired"]), SMALL, protected=["sex", "age"], outcome="pay"
    ),
    "two-classes": lambda: _fit(RCCGAN, _few("hired"), NARROW, protected="sex", outcome="hired", favorable="yes"),
    "three-classes": lambda: _fit(
        FairDiffuseVQVAE, _few("grade"), SMALL, protected="sex", outcome="grade", favorable="top"
    ),
    "paper-diffusion": lambda: _fit(
        FairDiffuseVQVAE, _few("hired"), SMALL | {"n_codes": 8, "d_code": 4, "sampler_steps": 5}, "paper"
    ),
    "paper-gan": lambda: _fit(RCCGAN, _few("hired"), NARROW, "paper", epochs=2),
    "text-types": lambda: _fit(RCCGAN, visits(), NARROW, roles={"paid": "date"}),
    "legitimate": lambda: _fit(
        RCCGAN, _few("hired"), NARROW, protected="sex", outcome="hired", favorable="yes", legitimate=["skill"]
    ),
    "critic": lambda: _fit(
        FairDiffuseVQVAE, clusters(3000, 0).assign(age=np.arange(3000) % 60), SMALL | {"teacher_people": 0}, epochs=1
    ),
    "private": lambda: FairDiffuseVQVAE(epsilon=10, domain=DOMAIN, verbose=False, epochs=1, config=SMALL).fit(
        staff(3000)[["sex", "age", "city", "hired"]], protected="sex", outcome="hired", favorable="yes"
    ),
}
# XGBoost 3 writes a booster's intercept in a form that XGBoost 2 drops, so these are saved under both.
BY_XGBOOST = ("two-classes", "three-classes")


def model_rows(model):
    """Rows by every route that reads the saved state: plain, each notion, guidance, given cells and conditions."""
    requests = [{"fairness": "none"}, {"given": {"age": 40}}, {"where": [("age", ">", 50)]}]
    if model.protected:
        requests += [{"fairness": "demographic_parity"}, {"group_shares": "uniform"}]
    if model.favorable is not None:
        requests += [{"fairness": "equalized_odds"}, {"fairness": "equal_opportunity", "strength": 0.5}]
    if model.name == "fair_diffuse_vqvae":
        requests += [{"guidance": 2.0}]
    if model.favorable is not None and model.fitted.outcome_step.plans["demographic_parity"].aims:
        requests += [{"selection_rate": 0.3}]
    return pd.concat([model.sample(ROWS, random_state=seed, **request) for seed, request in enumerate(requests)])


def write_synthcity(path):
    from synthcity.utils import serialization

    serialization.save_to_file(path, _plugin())


def write_synthcity_dict(path):
    path.write_bytes(_plugin().save())


def _plugin():
    from synthcity.plugins.core.dataloader import GenericDataLoader

    from synthcity_fairvq.synthcity import FairDiffuseVQVAEPlugin

    loader = GenericDataLoader(_few("hired"), target_column="hired", fairness_column="sex")
    return FairDiffuseVQVAEPlugin(n_iter=8, config=SMALL, verbose=False, favorable="yes").fit(loader, cond="city")


def read_synthcity(path):
    from synthcity.utils import serialization

    return _plugin_rows(serialization.load_from_file(path))


def read_synthcity_dict(path):
    from synthcity.plugins.core.plugin import Plugin

    return _plugin_rows(Plugin.load(path.read_bytes()))


def _plugin_rows(plugin):
    conds = (None, ["city 1"] * ROWS)
    return pd.concat([plugin.generate(ROWS, random_state=0, cond=cond).dataframe() for cond in conds])


def write_sdv(path):
    from sdv.cag import FixedCombinations
    from sdv.metadata import Metadata

    from synthcity_fairvq.sdv import RCCGANSynthesizer

    table = staff()[["sex", "skill", "city", "country", "end", "hired"]].astype({"sex": object})
    table["opened"] = staff()["start"].dt.strftime("%y.%-m.%d").mask(table.skill > 1)
    columns = {name: {"sdtype": "categorical"} for name in table} | {"skill": {"sdtype": "numerical"}}
    columns["end"] = {"sdtype": "datetime", "datetime_format": "%d/%m/%Y"}
    columns["opened"] = {"sdtype": "datetime", "datetime_format": "%y.%-m.%d"}
    options = {"protected": "sex", "outcome": "hired", "fairness": "demographic_parity", "config": NARROW}
    metadata = Metadata.load_from_dict({"tables": {"staff": {"columns": columns}}})
    synthesizer = RCCGANSynthesizer(metadata, random_state=0, epochs=8, verbose=False, **options)
    synthesizer.add_constraints([FixedCombinations(["city", "country"])])
    synthesizer.fit({"staff": table})
    synthesizer.save(path)


def read_sdv(path):
    from sdv.sampling import Condition
    from sdv.utils import load_synthesizer

    synthesizer = load_synthesizer(path)
    synthesizer.reset_sampling()
    plain = synthesizer.sample(ROWS)["staff"]
    return pd.concat([plain, synthesizer.sample_from_conditions([Condition({"end": "03/04/2021"}, 20)])["staff"]])


def write_rdt(path):
    from rdt import HyperTransformer

    from synthcity_fairvq.transformers import CantorConditionalEncoder, NVMMVGMNormalizer

    table, hyper = staff()[["pay", "city"]], HyperTransformer()
    hyper.detect_initial_config(table)
    hyper.update_transformers({"pay": NVMMVGMNormalizer(), "city": CantorConditionalEncoder()})
    hyper.fit(table)
    path.write_bytes(pickle.dumps(hyper))


def read_rdt(path):
    hyper = pickle.loads(path.read_bytes())
    hyper.reset_randomization()
    encoded = hyper.transform(staff()[["pay", "city"]].head(ROWS))
    return encoded.join(hyper.reverse_transform(encoded)).round(6)


PICKLES = {
    "synthcity": (write_synthcity, read_synthcity),
    "synthcity-dict": (write_synthcity_dict, read_synthcity_dict),
    "sdv": (write_sdv, read_sdv),
    "rdt": (write_rdt, read_rdt),
}


def as_text(rows):
    return rows.astype(object).where(rows.notna(), "").astype(str).reset_index(drop=True)


def rows_path(path):
    return path.with_suffix(".csv.gz")


def main(folder):
    major = xgboost.__version__.partition(".")[0]
    for name, fit in MODELS.items():
        path = folder / (f"{name}-xgboost{major}.fairvq" if name in BY_XGBOOST else f"{name}.fairvq")
        if not path.exists():
            fit().save(path)
    for name, (write, _) in PICKLES.items():
        if not (path := folder / f"{name}.pkl").exists():
            write(path)
    for path in [*folder.glob("*.fairvq"), *folder.glob("*.pkl")]:
        if not rows_path(path).exists():
            rows = PICKLES[path.stem][1](path) if path.suffix == ".pkl" else model_rows(load(path))
            as_text(rows).to_csv(rows_path(path), index=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
