"""The three findings that a report opens with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from synthcity_fairvq.fairness import FOUR_FIFTHS

NOT_ASSESSED = "not assessed"

Metrics = Mapping[str, float | None]


@dataclass(frozen=True)
class Finding:
    """A status of a few words, and the sentences behind it."""

    status: str
    reason: str


@dataclass(frozen=True)
class Verdict:
    """What a report concludes.

    Attributes:
        parity: The four-fifths rule is "met", "missed", "inconclusive" or "not assessed".
        accuracy: What training on the synthetic rows costs, or "not assessed".
        copying: "signs found", "no sign", "inconclusive" or "not assessed".
    """

    parity: Finding
    accuracy: Finding
    copying: Finding

    @property
    def titled(self) -> dict[str, Finding]:
        return {"Four-fifths rule": self.parity, "Accuracy cost": self.accuracy, "Copying": self.copying}


def not_assessed(reason: str) -> Finding:
    return Finding(NOT_ASSESSED, f"{reason[0].upper()}{reason[1:]}.")


def judge_parity(metrics: Metrics, readings: Mapping[str, Metrics], unmeasured: Sequence[str]) -> Finding:
    """The rule is met, or missed, only if it is so under all the `readings`: the ratios for each possible good outcome.

    `metrics` are the worst of those.
    """
    clauses: list[str] = []
    for how, (value, low, high) in _intervals(metrics).items():
        clauses.append(f"{value:.2f} {how} ({'' if clauses else '95% interval '}{low:.2f} to {high:.2f})")
    left_out = f" Too few held-out rows to measure: {_some(unmeasured)}." if unmeasured else ""
    if not clauses:
        reason = "There is no ratio: fewer than two groups can be measured, or the model decides alike for everyone."
        return Finding("inconclusive", reason + left_out)

    real = "" if metrics["real_parity_ratio"] is None else f" Real rows give {metrics['real_parity_ratio']:.2f}."
    found = f"On real people, a model trained on these rows has a parity ratio of {' and '.join(clauses)}.{real}"
    status, why = _four_fifths(metrics, unmeasured)
    if len(readings) > 1:
        statuses = {words: _four_fifths(own, unmeasured)[0] for words, own in readings.items()}
        if set(statuses.values()) == {status}:
            why += " The good outcome was not named: these are the worst ratios, and the finding is the same for any."
        else:
            cases = [
                f"{each} for {_some(words, 2, ' or ')}"
                for each in ("missed", "inconclusive", "met")
                if (words := [words for words, own in statuses.items() if own == each])
            ]
            status = "inconclusive"
            why = (
                "The good outcome was not named, so these are the worst ratios. The rule asks for 0.80, and is "
                f"{'; '.join(cases)}. favorable= settles it."
            )
    return Finding(status, f"{found} {why}{left_out}")


def _intervals(metrics: Metrics) -> dict[str, tuple[float, float, float]]:
    """The parity ratio and its interval, for each way of training a model that has one."""
    found = {}
    for prefix, how in (("", "with the protected data"), ("blind_", "without the protected data")):
        value, low, high = (metrics.get(f"{prefix}parity_ratio{end}") for end in ("", "_low", "_high"))
        if value is not None and low is not None and high is not None:
            found[how] = value, low, high
    return found


def _four_fifths(metrics: Metrics, unmeasured: Sequence[str]) -> tuple[str, str]:
    """Met only if the whole interval is at or above 0.8, with and without the protected columns, for every group."""
    intervals = _intervals(metrics).values()
    if any(high < FOUR_FIFTHS for _, _, high in intervals):
        return "missed", "The rule asks for 0.80."
    if any(low < FOUR_FIFTHS for _, low, _ in intervals):
        return "inconclusive", "An interval spans the 0.80 that the rule asks for."
    if unmeasured or metrics["parity_ratio"] is None:
        return "inconclusive", "That reaches 0.80, but not everything could be measured."
    linear = [metrics.get(f"linear_{blind}parity_ratio") for blind in ("", "blind_")]
    if (worst := min((ratio for ratio in linear if ratio is not None), default=1.0)) < FOUR_FIFTHS:
        return "met", f"The rule asks for 0.80. A linear model, tried as a cross-check, reaches only {worst:.2f}."
    return "met", "The rule asks for 0.80."


def judge_accuracy(metrics: Metrics) -> Finding:
    for name, title in (("auc", "AUC"), ("r2", "R²")):
        made, real = metrics[name], metrics[f"real_{name}"]
        if made is not None and real is not None:
            cost = round(real, 3) - round(made, 3)
            return Finding(
                f"{cost:.3f} {title}" if cost > 0 else "none",
                f"On held-out real rows, a model trained on the synthetic rows reaches an {title} of {made:.3f}. "
                f"Trained on the real rows, it reaches {real:.3f}.",
            )
    return not_assessed("the outcome does not vary among the held-out rows")


def judge_copying(metrics: Metrics, signs: Sequence[str], no_holdout: str, *, too_few_rows: bool) -> Finding:
    if signs:
        return Finding("signs found", " ".join(signs))
    if metrics["copies"] is None:
        return not_assessed("there is no column to compare but the outcome")
    copies = f"{metrics['copies']:.1%} of synthetic rows equal a training row"
    if no_holdout:
        return not_assessed(
            f"{no_holdout}, so near copies cannot be ruled out. {copies}; chance gives {metrics['natural_copies']:.1%}"
        )
    if too_few_rows:
        return Finding(
            "inconclusive", f"{copies}, which chance explains. There are too few rows to rule out near copies."
        )
    return Finding(
        "no sign",
        f"{copies}, as do {metrics['holdout_copies']:.1%} of unseen real rows. Neither nearness to the training rows "
        "nor a membership attack shows copying. This is a test, not a guarantee of privacy.",
    )


def _some(names: Sequence[str], at_most: int = 4, between: str = "; ") -> str:
    more = f" and {len(names) - at_most} more" if len(names) > at_most else ""
    return between.join(names[:at_most]) + more
