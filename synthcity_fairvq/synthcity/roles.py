"""Which of a loader's columns are protected, and which is the outcome."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from synthcity.plugins.core.dataloader import DataLoader

from synthcity_fairvq.common import check_names, notify
from synthcity_fairvq.options import TableOptions, as_names, is_fair, select
from synthcity_fairvq.synthcity.loader import favorable_of
from synthcity_fairvq.synthesizer import Synthesizer
from synthcity_fairvq.table import check_size, identifiers_in


def check_fairness(fairness: str | None, data_type: str, protected: Sequence[Hashable]) -> None:
    if fairness in (None, "none"):
        return
    if data_type == "survival_analysis":
        raise ValueError(
            f"fairness={fairness!r} does not apply to survival data: it would turn censorings into events. "
            "Leave it out, or pass fairness='none'."
        )
    if not protected:
        raise ValueError(
            "Fairness needs groups: fit on a loader with a fairness_column, or give the plugin protected=."
        )


def assign_roles(synthesizer: Synthesizer, loader: DataLoader, options: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `synthesizer.fit`: the plugin's own `options`, and for the rest what the loader says.

    For survival data, this also switches the synthesizer's fairness off.
    """
    frame, target, fairness = loader.dataframe(), loader.target_column, synthesizer.sampling["fairness"]
    asked = fairness not in (None, "none")
    if not synthesizer.is_private:  # or the error would tell the number of rows
        check_size(frame)
    check_names([target], loader.columns, "target_column")
    # sensitive_features is Synthcity's privacy list, so by itself it must not switch fairness on.
    of_loader = loader.get_fairness_column() or (loader.sensitive_features if asked else None)
    protected = as_names(options.get("protected", of_loader))
    chosen = {**options, "protected": protected}
    check_fairness(fairness, loader.type(), protected)
    if loader.type() == "survival_analysis":
        synthesizer.set_sampling(fairness="none")
        # Whole days that happen to be distinct would pass for a key.
        return {**chosen, "roles": {loader.time_to_event_column: "number", **(options.get("roles") or {})}}
    of_target = {"outcome": target, "favorable": favorable_of(loader)}
    if "outcome" in options:
        return of_target | chosen if options["outcome"] == target else chosen

    if synthesizer.is_private and target not in (synthesizer.settings["domain"] or {}):
        raise ValueError(
            f"With epsilon=, the loader's target, {target!r}, needs its labels or bounds in domain=. "
            "If it is not the outcome, set target_column."
        )
    fair = is_fair(synthesizer.sampling_for(protected))
    # Naming a column as the outcome has it modelled, which an identifier or free text must never be.
    if not synthesizer.is_private and target in identifiers_in(
        frame, **select(TableOptions, synthesizer.settings, options)
    ):
        if fair:
            raise ValueError(
                f"The loader's target, {target!r}, holds identifiers or free text, so it cannot be made fair. "
                "Name the outcome with target_column=, or change this column's role with roles=."
            )
        return chosen
    if fair and target == loader.columns[-1]:
        notify(
            f"{target!r} is the last column, Synthcity's default target. If it is not the outcome, set target_column."
        )
    return of_target | chosen
