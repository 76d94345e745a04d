"""Fit one generator on one training table, and write its rows and its timings.

`run.py` starts this file in a process of its own, with the peer's interpreter where it has one, so
that nothing is imported before it is needed and peak memory belongs to one generator.
"""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

Samplers = dict[str, Callable[[int], pd.DataFrame]]
"""A fitted generator: one way to draw rows for each fairness setting that it has."""


@dataclass
class Job:
    """A training table, the roles of its columns, and the generator's options. Without `categorical`, each guesses."""

    train: pd.DataFrame
    target: str | None
    positive: str | None
    protected: list[str]
    categorical: list[str] | None
    seed: int
    options: dict[str, Any]
    selection_rates: Sequence[float] = ()

    @property
    def labelled(self) -> pd.DataFrame:
        """The table with its categories as text, for peers that go by type."""
        return self.train.assign(**{c: self.train[c].map(str, na_action="ignore").astype(object) for c in self.labels})

    @property
    def labels(self) -> list[str]:
        return self.categorical or []

    @property
    def dates(self) -> dict[str, pd.Series]:
        """The text columns that hold dates, parsed, for peers that would take them for labels."""
        texts = (column.dropna().astype(str) for _, column in self.train.items() if column.dtype.kind == "O")
        names = [text.name for text in texts if text.str.match(r"\d{4}-\d\d-\d\d|\d\d?/\d\d?/\d{4}").mean() > 0.9]
        return {name: pd.to_datetime(self.train[name], format="mixed") for name in names}


def ours(name: str, job: Job) -> Callable[[], Samplers]:
    import synthcity_fairvq

    options = dict(job.options)
    if "epsilon" in options:
        options["domain"] = {column: sorted(set(job.train[column])) for column in (*job.protected, job.target)}
    model = getattr(synthcity_fairvq, name)(random_state=job.seed, **options)
    settings: dict[str, dict[str, Any]] = {"plain": {"fairness": "none"}}
    if job.protected:
        settings |= {
            "parity": {"fairness": "demographic_parity"},
            "parity-0.7": {"fairness": "demographic_parity", "strength": 0.7},
            "odds": {"fairness": "equalized_odds"},
            "opportunity": {"fairness": "equal_opportunity"},
        }
        settings |= {f"parity-at-{rate}": {"selection_rate": rate} for rate in job.selection_rates}

    def fit() -> Samplers:
        roles = dict.fromkeys(job.labels, "category")
        model.fit(job.train, protected=job.protected, outcome=job.target, favorable=job.positive, roles=roles)
        return {k: partial(model.sample, random_state=job.seed, **v) for k, v in settings.items()}

    return fit


def sdv(name: str, job: Job) -> Callable[[], Samplers]:
    import sdv.single_table
    from sdv.metadata import Metadata

    columns = {c: {"sdtype": "categorical" if c in job.labels else "numerical"} for c in job.train}
    metadata = Metadata.load_from_dict({"tables": {"t": {"columns": columns}}})
    model = getattr(sdv.single_table, name)(metadata, **job.options)

    def fit() -> Samplers:
        model.fit({"t": job.train})
        return {"plain": lambda n: model.sample(n)["t"]}

    return fit


def synthcity(name: str, job: Job) -> Callable[[], Samplers]:
    from synthcity.plugins import Plugins
    from synthcity.plugins.core.dataloader import GenericDataLoader

    model = Plugins().get(name, random_state=job.seed, **job.options)

    def fit() -> Samplers:
        # Its built-in plugins raise on gaps in numbers.
        filled = job.train.fillna(job.train.median(numeric_only=True))
        model.fit(GenericDataLoader(filled, target_column=job.target))
        return {"plain": lambda n: model.generate(count=n).dataframe()}

    return fit


def tabular_argn(job: Job) -> Callable[[], Samplers]:
    from mostlyai.engine import TabularARGN

    types = {c: "TABULAR_CATEGORICAL" if c in job.labels else "TABULAR_NUMERIC_AUTO" for c in job.train}
    model = TabularARGN(
        tgt_encoding_types=None if job.categorical is None else types, random_state=job.seed, **job.options
    )

    def fit() -> Samplers:
        model.fit(job.labelled.assign(**job.dates) if job.categorical is None else job.labelled)
        samplers: Samplers = {"plain": model.sample}
        if job.protected:
            fairness = {"target_column": job.target, "sensitive_columns": job.protected}
            samplers["parity"] = partial(model.sample, fairness=fairness)
        return samplers

    return fit


def tabfairgdt(job: Job) -> Callable[[], Samplers]:
    from tabfairgdt import TABFAIRGDT

    types = {c: "category" if c in job.labels else "float" for c in job.train}
    types |= {c: "int" for c in job.train.select_dtypes("integer") if c not in job.labels}
    model = TABFAIRGDT(protected_attribute=job.protected[0], target=job.target, dtype_map=types, seed=job.seed)

    def fit() -> Samplers:
        model.fit(job.labelled.astype(types), lamda=1.0)
        return {"parity": lambda n: model.generate(k=n)}

    return fit


def synthpop(job: Job) -> Callable[[], Samplers]:
    """synthpop-py has no dates, so it gets them as seconds."""
    from synthpop import Synthesiser

    model, dates = Synthesiser(random_seed=job.seed), job.dates

    def sample(n: int) -> pd.DataFrame:
        rows = model.generate(n)
        return rows.assign(
            **{name: pd.to_datetime(rows[name].astype(float), unit="s").dt.round("min") for name in dates}
        )

    def fit() -> Samplers:
        model.fit(job.labelled.assign(**{c: (d - pd.Timestamp(0)).dt.total_seconds() for c, d in dates.items()}))
        return {"plain": sample}

    return fit


def aim(job: Job) -> Callable[[], Samplers]:
    """dpmm's AIM, with a model small enough to finish, and given every label and bound at no cost to its budget."""
    from dpmm.pipelines import AIMPipeline

    train, epsilon = job.train.copy(), job.options["epsilon"]
    domain: dict[str, dict[str, Any]] = {}
    for name, cells in job.train.items():
        if cells.dtype == object or cells.nunique() <= 20:
            train[name] = cells.fillna("<missing>").astype(str).astype("category")
            domain[name] = {"categories": list(train[name].cat.categories)}
        else:
            domain[name] = {"lower": float(cells.min()), "upper": float(cells.max())}
    budget = {"epsilon": 0.9 * epsilon, "proc_epsilon": 0.1 * epsilon, "delta": 1e-6}
    model = AIMPipeline(**budget, n_jobs=1, max_model_size=1, gen_kwargs={"n_iters": 200})

    def fit() -> Samplers:
        model.fit(train, domain)
        return {"plain": lambda n: model.generate(n_records=n)}

    return fit


def real(job: Job) -> Callable[[], Samplers]:
    """The training rows themselves: the best accuracy, the bias to remove, and the worst privacy."""
    return lambda: {"plain": job.train.head}


def suppressed(job: Job) -> Callable[[], Samplers]:
    """Training rows drawn again after suppression: the errors of a perfect generator that suppresses."""
    import numpy as np

    from synthcity_fairvq.table import fit_table

    rng = np.random.default_rng(job.seed)
    table, rows = fit_table(job.train, roles=dict.fromkeys(job.labels, "category"), rng=rng)
    return lambda: {"plain": lambda n: table.decode(rng.choice(rows.values, n), rng)}


CONTENDERS: dict[str, Callable[[Job], Callable[[], Samplers]]] = {
    "real": real,
    "suppressed": suppressed,
    "fair_diffuse_vqvae": partial(ours, "FairDiffuseVQVAE"),
    "rccgan": partial(ours, "RCCGAN"),
    "sdv_ctgan": partial(sdv, "CTGANSynthesizer"),
    "sdv_tvae": partial(sdv, "TVAESynthesizer"),
    **{f"synthcity_{name}": partial(synthcity, name) for name in ("ctgan", "ddpm", "arf", "decaf")},
    "tabular_argn": tabular_argn,
    "tabfairgdt": tabfairgdt,
    "synthpop": synthpop,
    "aim": aim,
}


def timed(action: Callable[[], Any]) -> tuple[Any, dict[str, float]]:
    wall, cpu = time.perf_counter(), time.process_time()
    result = action()
    return result, {"seconds": time.perf_counter() - wall, "cpu_seconds": time.process_time() - cpu}


def peak_gb() -> float:
    """On Linux. Not `getrusage`, whose figure starts at the parent process's."""
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) / 2**20


def main(folder: Path) -> None:
    """Do the job that `folder/job.json` describes. `times.json`, written last, marks it as done."""
    spec = json.loads((folder / "job.json").read_text())
    train = pd.read_csv(folder / spec.pop("train"), keep_default_na=False, na_values=[""])
    contender, count, wanted = spec.pop("contender"), spec.pop("count") or len(train), spec.pop("settings")
    samplers, fit_time = timed(CONTENDERS[contender](Job(train, **spec)))
    times: dict[str, Any] = {"fit": fit_time, "rows": count}
    for setting, sample in samplers.items():
        if not wanted or setting in wanted:
            rows, times[setting] = timed(partial(sample, count))
            rows.to_csv(folder / f"{setting}.csv", index=False)
    times["peak_gb"] = peak_gb()
    (folder / "times.json").write_text(json.dumps(times, indent=1))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
