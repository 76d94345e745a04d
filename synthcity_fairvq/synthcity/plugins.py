"""The two generators as Synthcity plugins.

`fit` and `generate` are replaced whole. The base class's would keep the training rows, change column types, apply
constraints to codes in place of values, and drop duplicate rows, which distorts the very rates that fairness sets.
Every user of Synthcity imports this module, so the generators are imported only when a plugin is made.
"""

from __future__ import annotations

import copy
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from synthcity.plugins.core.constraints import Constraints
from synthcity.plugins.core.dataloader import DataLoader, GenericDataLoader, create_from_info
from synthcity.plugins.core.distribution import CategoricalDistribution, Distribution, IntegerDistribution
from synthcity.plugins.core.plugin import Plugin
from typing_extensions import Unpack

from synthcity_fairvq.options import Sampling, as_names, takes, translate
from synthcity_fairvq.synthcity.arguments import COUNTERPARTS
from synthcity_fairvq.synthcity.conditioning import given_of, recodings_of, where_of, with_cond
from synthcity_fairvq.synthcity.description import includes, info_of, schema_of

if TYPE_CHECKING:
    from synthcity_fairvq.private import Ledger
    from synthcity_fairvq.synthesizer import Synthesizer


def _as_loader(table: DataLoader | pd.DataFrame) -> DataLoader:
    if isinstance(table, pd.DataFrame):
        return GenericDataLoader(table.copy(deep=False))  # it would rename the caller's columns
    if not isinstance(table, DataLoader):
        raise TypeError(f"Expected a DataFrame or a Synthcity loader, but got {type(table).__name__}.")
    if table.type() not in ("generic", "survival_analysis"):
        raise TypeError(
            f"{type(table).__name__} is not supported: this plugin learns tables of independent rows. "
            "Use GenericDataLoader or SurvivalAnalysisDataLoader."
        )
    return table


class SynthesizerPlugin(Plugin):
    """A `Synthesizer` behind Synthcity's interface.

    Args:
        is_classification: As in ddpm, a `cond` of `generate` is the target, unless `fit` was given another.
        workspace: Nothing is written there, and it is not created.
        options: The arguments of `Synthesizer` and of its `fit`, and those of the ctgan and ddpm plugins.
    """

    def __init__(
        self,
        *,
        random_state: int | None = 0,
        is_classification: bool = False,
        workspace: str | os.PathLike[str] = "workspace",
        **options: Any,
    ) -> None:
        from synthcity_fairvq.synthesizer import GENERATORS

        of_model, self._fit_options = translate(options, COUNTERPARTS)
        self._synthesizer = self._unfitted = GENERATORS[self.name()](random_state=random_state, **of_model)
        super().__init__(random_state=random_state, workspace=Path())
        self.workspace, self.is_classification = Path(workspace), is_classification
        self._cond_columns: list[str] = []

    @staticmethod
    def type() -> str:
        return "generic"

    @staticmethod
    def hyperparameter_space(**kwargs: Any) -> list[Distribution]:
        return [
            IntegerDistribution(name="n_iter", low=100, high=1000, step=100),
            CategoricalDistribution(name="lr", choices=[5e-4, 1e-3, 2e-3, 3e-3]),
            CategoricalDistribution(name="batch_size", choices=[128, 256, 512, 1024]),
        ]

    @property
    def model(self) -> Synthesizer:
        """The plain-pandas model, for its `table`, `history`, `complete` and pickle-free `save`."""
        return self._synthesizer

    @property
    def privacy(self) -> Ledger | None:
        """The guarantee of a fit with `epsilon`, and what each step spent."""
        return self.model.privacy

    @property
    def loss_history(self) -> pd.DataFrame:
        """The losses of the main stage of training, by step."""
        return pd.DataFrame(self.model.fitted.stages[-1].records).set_index("step")

    @property
    def validation_history(self) -> list[float]:
        """The held-out metric at each of those steps. Lower is better."""
        return list(self.loss_history["held_out"])

    def fit(self, X: DataLoader | pd.DataFrame, *, cond: Any = None) -> SynthesizerPlugin:
        """Learn a table. `cond` is a column's name, or values for each row, on which `generate` may be conditioned."""
        from synthcity_fairvq.synthcity.roles import assign_roles

        loader, synthesizer = _as_loader(X), copy.deepcopy(self._unfitted)
        if synthesizer.is_private and not (cond is None or isinstance(cond, str)):
            raise ValueError("With epsilon=, cond must be the name of a column. Add its values to the table first.")
        frame, cond_columns = with_cond(loader.dataframe(), cond)
        roles = assign_roles(synthesizer, loader, self._fit_options)
        if roles["protected"] and roles.get("outcome") in loader.columns:
            # An encoded copy of the outcome follows from it. Taken for its cause, it would rule fairness out.
            copies = recodings_of(roles["outcome"], frame, list(frame.columns.difference(loader.columns)))
            roles["after_outcome"] = (*as_names(roles.get("after_outcome")), *copies)
        synthesizer.fit(frame, **roles)
        domains = {str(name): each for name, each in synthesizer.table.domains().items() if name in loader.dataframe()}
        self.data_info = info_of(loader, domains, synthesizer.privacy)
        self._schema = self._training_schema = schema_of(domains)
        self._cond_columns = cond_columns or [loader.target_column] * self.is_classification
        self._synthesizer, self.fitted, self.expecting_conditional = synthesizer, True, True
        return self

    @takes(Sampling)
    def generate(
        self,
        count: int | None = None,
        constraints: Constraints | None = None,
        random_state: int | None = None,
        *,
        cond: Any = None,
        **options: Unpack[Sampling],
    ) -> DataLoader:
        """Exactly `count` rows, which all match `cond` and `constraints`. The rest is as in `Synthesizer.sample`."""
        from synthcity_fairvq.synthcity.roles import check_fairness

        if not self.fitted:
            raise RuntimeError(f"Fit the generator first: {self.name()} has not learnt a table yet.")
        check_fairness(options.get("fairness"), self.data_info["data_type"], self.model.protected)
        count = int(count) if isinstance(count, float) and count.is_integer() else count  # as the base class allows
        columns = self.schema().features()
        given = given_of(cond, self._cond_columns, columns)
        if given is not None and len(given) == 1 and count is None:
            count = self.data_info["len"]
        elif given is not None and count is not None and len(given) not in (1, count):
            raise ValueError(f"cond has {len(given)} rows, but count is {count}.")
        where = where_of(constraints, self.model.table) if constraints else ()
        rows = self.model.sample(count, random_state=random_state, given=given, where=where, **options)
        for name in rows.columns.difference(columns):
            del rows[name]
        return create_from_info(rows, self.data_info)

    # The base class declares these two abstract.
    _fit, _generate = fit, generate

    def schema_includes(self, other: DataLoader | pd.DataFrame) -> bool:
        return includes(self.schema(), _as_loader(other).dataframe())


class FairDiffuseVQVAEPlugin(SynthesizerPlugin):
    """FairDiffuseVQVAE. With `protected=`, or a loader's `fairness_column`, it samples with demographic parity.

    Example:
        >>> plugin = Plugins().get("fair_diffuse_vqvae")
        >>> plugin.fit(GenericDataLoader(table, target_column="income", fairness_column="sex"))
        >>> plugin.generate(count=10_000).dataframe()
    """

    @staticmethod
    def name() -> str:
        return "fair_diffuse_vqvae"


class RCCGANPlugin(SynthesizerPlugin):
    """RCC-GAN. It applies a fairness step only when `fairness=` asks for one."""

    @staticmethod
    def name() -> str:
        return "rccgan"
