"""What a provenance says of how the rows were made, so that nothing the fit was told must be told again."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from synthcity_fairvq.evaluation.losses import Alteration
from synthcity_fairvq.evaluation.metrics import quoted
from synthcity_fairvq.options import MIN_COUNT, EvaluationOptions, FitOptions, RuleOptions, as_names, resolve, select


class Stated:
    """A provenance, read against the training table, which may have fewer columns than the fit had."""

    def __init__(self, provenance: Mapping[str, Any] | None, columns: Iterable[Hashable]) -> None:
        self.facts = provenance or {}
        if not isinstance(self.facts, Mapping):
            kind = type(self.facts).__name__
            raise TypeError(f"provenance must be a dict, such as model.provenance(); got a {kind}.")
        self._columns = {str(name): name for name in columns}  # JSON and CSV make text of every name

    @property
    def altered(self) -> bool | None:
        if "fairness" not in self.facts:
            return None
        return self.facts["fairness"] not in (None, "none") and self.facts.get("strength") != 0

    @property
    def rules(self) -> Sequence[str]:
        rules = select(RuleOptions, self.facts)["rules"]
        return () if isinstance(rules, bool) else rules

    @property
    def notes(self) -> list[str]:
        """Each stated column that the training table lacks."""
        return [
            f"The provenance names {quoted(absent)} as {fact}, but the real rows have no such column."
            for fact in ("protected", "outcome", "legitimate", "after_outcome", "entity")
            if (absent := self.absent(fact))
        ]

    def names(self, fact: str) -> list[str]:
        """The columns of a fact, as text."""
        names = None if self.facts.get(fact) is False else self.facts.get(fact)  # as in entity=False
        return list(map(str, as_names(names, self._columns.values())))

    def absent(self, fact: str) -> list[str]:
        return [name for name in self.names(fact) if name not in self._columns]

    def alteration(self, named: FitOptions) -> Alteration:
        """`named` stands in for what was not stated."""
        stated = self.facts.get("outcome")
        outcome = named["outcome"] if stated is None else self._columns.get(str(stated), stated)
        after = (*self._names("after_outcome"), *(named["after_outcome"] if outcome == named["outcome"] else ()))
        return Alteration(outcome, self._names("protected") or named["protected"], as_names(list(after)))

    def options(self, given: Mapping[str, Any]) -> EvaluationOptions:
        """Those `given`, over the stated ones that still apply beside them."""
        given, facts = {name: value for name, value in given.items() if value is not None}, self.facts
        own, stated = resolve(EvaluationOptions, given), select(EvaluationOptions, facts)
        named = as_names(own["protected"], self._columns.values())
        made = next((name for name in self._names("outcome") if name not in named), None)
        outcome = given.get("outcome", made)
        protected = named if "protected" in given else self._names("protected", outcome)
        defaults: dict[str, Any] = {
            "outcome": outcome,
            "protected": protected,
            "bins": {name: cuts for name, cuts in self._by_column(stated["bins"]).items() if name in protected},
            "entity": False if stated["entity"] is False else next(iter(self._names("entity")), None),
            # A generator's laxer threshold must not make the report show rarer values.
            "min_count": max(stated["min_count"], MIN_COUNT),
        }
        merged: dict[str, Any] = {"roles": self._by_column(stated["roles"]) | dict(own["roles"] or {})}
        if outcome is not None and (outcome == made or stated["outcome"] is None):
            after = self._names("after_outcome", outcome, *protected, *as_names(own["legitimate"]))
            defaults["favorable"] = stated["favorable"]
            merged["after_outcome"] = [*as_names(own["after_outcome"], self._columns.values()), *after]
            if protected:
                legitimate = self._names("legitimate", outcome, *protected, *as_names(own["after_outcome"]))
                defaults |= {"legitimate": legitimate, "selection_rate": stated["selection_rate"]}
        return select(EvaluationOptions, defaults, given, merged)

    def _names(self, fact: str, *but: Hashable) -> tuple[Hashable, ...]:
        names = self.names(fact)
        return tuple(self._columns[name] for name in names if name in self._columns and self._columns[name] not in but)

    def _by_column(self, values: Mapping[Any, Any] | None) -> dict[Hashable, Any]:
        return {self._columns[str(name)]: each for name, each in (values or {}).items() if str(name) in self._columns}
