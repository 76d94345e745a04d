"""The verdict on the four-fifths rule."""

from __future__ import annotations

from collections.abc import Sequence

from synthcity_fairvq.evaluation.metrics.tstr import TSTR
from synthcity_fairvq.evaluation.metrics.verdict import Finding, Metrics, quoted, some
from synthcity_fairvq.fairness import FOUR_FIFTHS, passing_spans

NEARLY_EVERYONE = 0.9
"""Above this selection rate, even a group that is refused twice as often as another meets the rule."""

_WAYS = {"": "with the protected data", "blind_": "without it"}
_LINEAR = "linear_"


def judge_parity(metrics: Metrics, tstr: TSTR, unmeasured: Sequence[str]) -> Finding:
    """The rule is met, or missed, only if it is so for each possible good outcome. `metrics` are the worst of those."""
    left_out = f" Too few held-out rows to measure: {some(unmeasured)}." if unmeasured else ""
    if not _intervals(metrics, "parity_ratio"):
        reason = "There is no ratio: fewer than two groups can be measured, or the model decides alike for everyone."
        return Finding("inconclusive", reason + left_out)

    by_reading = {
        tstr.outcome.describe(k): _judge(
            {model.prefix + name: x for model, own in tstr.ratios.items() for name, x in own[k].items()},
            tstr,
            unmeasured,
        )
        for k in tstr.outcome.readings
    }
    status, why = by_reading[tstr.outcome.describe(tstr.focus)]
    statuses = {words: own for words, (own, _) in by_reading.items()}
    if len(set(statuses.values())) > 1:
        cases = [
            f"{each} for {some(words, 2, ' or ')}"
            for each in ("missed", "inconclusive", "explained", "met")
            if (words := [words for words, own in statuses.items() if own == each])
        ]
        status = "inconclusive"
        why = (
            "The good outcome was not named, so these are the worst ratios. The rule asks for 0.80, and is "
            f"{'; '.join(cases)}. favorable= settles it."
        )
    elif len(statuses) > 1:
        why += " The good outcome was not named: these are the worst ratios, and the finding is the same for any."
    return Finding(status, f"{_found(metrics, tstr)} {why} {_passing(tstr)}{left_out}")


def _intervals(metrics: Metrics, name: str, kind: str = "") -> dict[str, tuple[float, float, float]]:
    """A ratio and its interval, for each way of training that `kind` of model which has one."""
    found = {}
    for prefix in _WAYS:
        value, low, high = (metrics.get(f"{kind}{prefix}{name}{end}") for end in ("", "_low", "_high"))
        if value is not None and low is not None and high is not None:
            found[prefix] = value, low, high
    return found


def _in_words(metrics: Metrics, name: str, kind: str = "") -> str:
    clauses: list[str] = []
    for prefix, (value, low, high) in _intervals(metrics, name, kind).items():
        way = _WAYS[prefix] if clauses or not prefix else "without the protected data"
        real = "" if kind or (own := metrics[f"real_{prefix}{name}"]) is None else f"; real rows give {own:.2f}"
        clauses.append(f"{value:.2f} {way} ({'' if clauses or kind else '95% interval '}{low:.2f} to {high:.2f}{real})")
    return " and ".join(clauses)


def _found(metrics: Metrics, tstr: TSTR) -> str:
    main = [model for model in tstr.judged if model.learner != "linear"]
    shares = {f"{tstr.selected(model).mean():.0%}": _WAYS["blind_" * model.blind] for model in main}
    model = "a boosted model" if tstr.audit.estimator is None else f"your {tstr.audit.estimator.name}"
    (share, way), *other = shares.items()
    selects = f"{share} of real people" + "".join(f" {way}, and {each} {own}," for each, own in other)
    ratio = _in_words(metrics, "parity_ratio")
    found = f"Trained on these rows, {model} that selects {selects} has a parity ratio of {ratio}."
    if alike := _in_words(metrics, "conditional_parity_ratio"):
        found += f" Among people alike in {quoted(tstr.audit.legitimate)}, it is {alike}."
        if any(len(tstr.adjusted(model, tstr.focus)) > 1 for model in main):
            found += " The gap runs one way for some such people and the other way for the rest, so that is the worse."
    name = "conditional_parity_ratio" if tstr.audit.legitimate else "parity_ratio"
    if tstr.audit.estimator is None and (linear := _in_words(metrics, name, _LINEAR)):
        found += f" A linear model{', like for like,' * bool(tstr.audit.legitimate)} has {linear}."
    return found


def _judge(metrics: Metrics, tstr: TSTR, unmeasured: Sequence[str]) -> tuple[str, str]:
    """Under one reading of the outcome."""
    status, why = raw = _four_fifths(metrics, "parity_ratio", tstr, unmeasured)
    if tstr.audit.legitimate:
        if metrics["parity_ratio"] is not None and not _intervals(metrics, "conditional_parity_ratio"):
            return "inconclusive", "The legitimate factors all but give the group away, so no like can be compared."
        status, why = _four_fifths(metrics, "conditional_parity_ratio", tstr, unmeasured)
        why = f"It is judged like for like. {why}"
        if status == "met" and raw[0] != "met":
            status = "explained"
            why += " The raw ratio does not clear it: this rests on the factors that you named being legitimate."
    share = max(metrics.get(f"{prefix}selection_rate") or 0 for prefix in _WAYS)
    if status in ("met", "explained") and tstr.audit.selection_rate is None and share > NEARLY_EVERYONE:
        return "inconclusive", "Almost any model passes when nearly everyone is selected: name your selection_rate=."
    return status, why


def _four_fifths(metrics: Metrics, name: str, tstr: TSTR, unmeasured: Sequence[str]) -> tuple[str, str]:
    """Met only if the whole interval is at or above 0.8, for every judged model and every group."""
    for end, status, why in (
        ("_high", "missed", "The rule asks for 0.80."),
        ("_low", "inconclusive", "An interval spans the 0.80 that the rule asks for."),
    ):
        bounds = {model: metrics.get(f"{model.prefix}{name}{end}") for model in tstr.judged}
        if short := {model.learner for model, bound in bounds.items() if bound is not None and bound < FOUR_FIFTHS}:
            return status, why + " Only a linear model decides this: estimator= judges your own." * (
                short == {"linear"}
            )
    if unmeasured or metrics[name] is None:
        return "inconclusive", "That reaches 0.80, but not everything could be measured."
    return "met", "The rule asks for 0.80."


def _passing(tstr: TSTR) -> str:
    """The selection rates at which every judged model's ratio, without its interval, reaches 0.8."""
    curves = [tstr.by_cutoff(model).set_index("selected")["parity_ratio"] for model in tstr.judged]
    spans = passing_spans(lambda rate: min((curve.get(rate, 0) for curve in curves if len(curve)), default=1))
    rates = f"selection rates of {', '.join(spans)}" if spans else "no selection rate from 5% to 95%"
    return f"The lowest {'raw ' * bool(tstr.audit.legitimate)}ratio reaches 0.80 at {rates}."
