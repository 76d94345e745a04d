"""What a verdict does not cover. It is said in the finding itself, which is all that some readers see."""

from __future__ import annotations

from dataclasses import replace

from synthcity_fairvq.evaluation.metrics import NOT_ASSESSED, Finding, Tables, Verdict, mostly_suppressed, quoted
from synthcity_fairvq.evaluation.stated import Stated


def with_caveats(verdict: Verdict, tables: Tables, stated: Stated, *, names_protected: bool, encodes: bool) -> Verdict:
    """The `verdict`, with what limits each finding.

    Args:
        names_protected: Whether the user chose the protected columns, in place of the stated ones.
        encodes: Whether the models read the columns as the report does, which the user's own need not.
    """
    parity, accuracy, fidelity = verdict.parity, verdict.accuracy, verdict.fidelity
    if (absent := stated.absent("protected")) and not names_protected:
        said = f"Not audited, though stated to be protected, since the real rows have no such column: {quoted(absent)}."
        parity = _adding(parity, f"{said} protected= says which to audit.", in_doubt=parity.passes)
    if lost := [name for name in mostly_suppressed(tables.table, tables.safe.values) if name not in tables.mixed]:
        said = f"Most of {quoted(lost)} is suppressed in the real rows too, as few people share each value"
        remedy = "If a column of numbers was taken for labels, give it the role 'number'."
        fidelity = _adding(fidelity, f"{said}, so that loss is not counted. {remedy}")
        # Only labels are pooled before a model sees them.
        pooled = [name for name in lost if not tables.table.is_quantity(name)]
        if pooled and encodes and accuracy.status != NOT_ASSESSED:
            said = f"But that model too is denied most of {quoted(pooled)}, which is suppressed"
            accuracy = _adding(accuracy, f"{said}, so the true cost may be higher.", in_doubt=accuracy.status == "none")
    if conditioned := stated.names("conditioned_on"):
        said = f"The rows were drawn under conditions on {quoted(conditioned)}, so they are not meant to be like the"
        fidelity = _adding(fidelity, f"{said} whole real table. What those conditions change counts as a loss here.")
    if tables.unread_rules:
        fidelity = _adding(fidelity, f"These declared rules could not be checked: {quoted(tables.unread_rules)}.")
    return replace(verdict, parity=parity, accuracy=accuracy, fidelity=fidelity)


def _adding(finding: Finding, sentence: str, *, in_doubt: bool = False) -> Finding:
    return Finding("inconclusive" if in_doubt else finding.status, f"{finding.reason} {sentence}")
