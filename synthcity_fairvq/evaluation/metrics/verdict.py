"""The findings that a report opens with."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass

NOT_ASSESSED = "not assessed"

Metrics = Mapping[str, float | None]


@dataclass(frozen=True)
class Finding:
    """A status of a few words, and the sentences behind it."""

    status: str
    reason: str

    @property
    def passes(self) -> bool:
        """What is inconclusive, or was not assessed, does not pass."""
        return self.status in ("met", "explained", "no sign", "faithful")


@dataclass(frozen=True)
class Verdict:
    """What a report concludes.

    Attributes:
        parity: The four-fifths rule is "met", "explained", "missed", "inconclusive" or "not assessed".
        accuracy: What training on the synthetic rows costs, or "not assessed".
        copying: "signs found", "no sign", "inconclusive" or "not assessed".
        fidelity: "faithful", "distorted", "inconclusive" or "not assessed".
    """

    parity: Finding
    accuracy: Finding
    copying: Finding
    fidelity: Finding

    @property
    def titled(self) -> dict[str, Finding]:
        return {
            "Four-fifths rule": self.parity,
            "Accuracy cost": self.accuracy,
            "Copying": self.copying,
            "Fidelity": self.fidelity,
        }


def not_assessed(reason: str) -> Finding:
    return Finding(NOT_ASSESSED, f"{reason[0].upper()}{reason[1:]}.")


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


def quoted(names: Sequence[Hashable], at_most: int = 6) -> str:
    words = [f"“{name}”" for name in names]
    if len(words) > at_most:
        words[at_most - 1 :] = [f"{len(words) - at_most + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def some(names: Sequence[str], at_most: int = 4, between: str = "; ") -> str:
    more = f" and {len(names) - at_most} more" if len(names) > at_most else ""
    return between.join(names[:at_most]) + more
