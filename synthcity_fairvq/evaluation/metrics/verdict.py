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


def judge_parity(metrics: Metrics, *, favorable_named: bool, unmeasured: Sequence[str]) -> Finding:
    """Met only if the whole interval is at or above 0.8, with and without the protected columns, for every group."""
    lows, highs = [], []
    clauses: list[str] = []
    for prefix, how in (("", "with the protected data"), ("blind_", "without the protected data")):
        value, low, high = (metrics[f"{prefix}parity_ratio{end}"] for end in ("", "_low", "_high"))
        if value is not None and low is not None and high is not None:
            lows.append(low)
            highs.append(high)
            span = f"{'' if clauses else '95% interval '}{low:.2f} to {high:.2f}"
            clauses.append(f"{value:.2f} {how} ({span})")
    left_out = f" Too few held-out rows to measure: {_some(unmeasured)}." if unmeasured else ""
    if not clauses:
        reason = "There is no ratio: fewer than two groups can be measured, or the model decides alike for everyone."
        return Finding("inconclusive", reason + left_out)

    real = "" if metrics["real_parity_ratio"] is None else f" Real rows give {metrics['real_parity_ratio']:.2f}."
    found = f"On real people, a model trained on these rows has a parity ratio of {' and '.join(clauses)}.{real}"
    if not favorable_named:
        status, why = "inconclusive", "The favourable outcome was not named, and the rule applies only to that."
    elif min(highs) < FOUR_FIFTHS:
        status, why = "missed", "The rule asks for 0.80."
    elif min(lows) < FOUR_FIFTHS:
        status, why = "inconclusive", "An interval spans the 0.80 that the rule asks for."
    elif unmeasured or metrics["parity_ratio"] is None:
        status, why = "inconclusive", "That reaches 0.80, but not everything could be measured."
    else:
        status, why = "met", "The rule asks for 0.80."
        linear = [metrics[f"linear_{blind}parity_ratio"] for blind in ("", "blind_")]
        if (worst := min((ratio for ratio in linear if ratio is not None), default=1.0)) < FOUR_FIFTHS:
            why += f" A linear model, tried as a cross-check, reaches only {worst:.2f}."
    return Finding(status, f"{found} {why}{left_out}")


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


def _some(names: Sequence[str], at_most: int = 4) -> str:
    more = f" and {len(names) - at_most} more" if len(names) > at_most else ""
    return "; ".join(names[:at_most]) + more
