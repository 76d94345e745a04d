"""From format version 1 to version 2.

A migration knows the stored tree alone, and none of the package's classes, so that it never has to change with them.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.special import logit

from synthcity_fairvq.io.models.tree import Node

_RENAMED_FIELDS = {
    "DType": {"blank": "missing"},
    "Field": {"has_gaps": "has_missing", "withheld_labels": "suppressed_labels", "withheld_cells": "suppressed_cells"},
    "Link": {"lookup": "functional"},
    "Pipeline": {"roles": "named"},
    "Rules": {"sums": "formulas"},
}
# In XGBoost's binary JSON, a key is followed by "SL", the length of its text in eight bytes, and that text.
_BASE_SCORE = re.compile(rb"base_scoreSL.{8}(\[[-+.,\dEe]+\]|[-+.\dEe]+)", re.DOTALL)


def _renamed(mapping: Mapping[str, Any], names: Mapping[str, str]) -> dict[str, Any]:
    return {names.get(name, name): value for name, value in mapping.items()}


def _intercept(booster: bytes) -> np.ndarray:
    """Read from the bytes, since XGBoost 2 silently drops the intercept of a booster that XGBoost 3 wrote."""
    score = np.array(json.loads(_BASE_SCORE.findall(booster)[0]), dtype=float, ndmin=1)
    return (logit(score) if b"reg:logistic" in booster else score).astype(np.float32)


def _formula(columns: tuple[int, ...], weights: np.ndarray, constant: float, total: int) -> Node:
    """From columns whose weighted sum is `constant`. A weight is 1 or -1, or a day's seconds for a count of days."""
    by_column, unit = dict(zip(columns, weights.tolist(), strict=True)), float(np.abs(weights).max())
    cells = {j: ("column", j) if abs(weight) == unit else ("days", ("column", j)) for j, weight in by_column.items()}
    sign = np.sign(by_column.pop(total))
    terms = sorted((weight * sign > 0, j) for j, weight in by_column.items())
    rest: list[Any] = [(negative, cells[j]) for negative, j in terms]
    rest += [(constant * sign < 0, ("number", abs(constant) / unit))] * bool(constant)
    right: Any = ("number", 0.0) if rest[0][0] else rest.pop(0)[1]
    for negative, term in rest:
        right = "-" if negative else "+", right, term
    sides = {"left": cells[total], "sign": "==", "right": right}
    return Node("Formula", sides | {"columns": columns, "slack": 0.0, "share": 1.0, "text": ""})


def _repair(
    span: np.ndarray, offsets: np.ndarray, proxy_weight: float, maps: tuple[Node, ...], certain: np.ndarray | None
) -> Node:
    """From map_group(score + proxy_weight · span · proxy) + offset_group, with one proxy for each target."""
    for carry, own in zip(maps, offsets.T, strict=False):
        carry.fields["shifts"] = carry.fields["shifts"] + own[:, None]
    weights = np.hstack([offsets.T * (not maps), np.diag(proxy_weight * span)])[..., None]
    terms = {"knots": np.zeros((len(span), 1)), "weights": weights, "intercept": np.zeros(len(span)), "maps": maps}
    return Node("Repair", terms | {"band": certain, "sharpness": 1.0, "conditional": False, "levels": True})


def from_version_1(node: Node) -> Any:
    fields = _renamed(node.fields, _RENAMED_FIELDS.get(node.tag, {}))
    match node.tag:
        case "Settings" | "Sampling" | "Roles":
            return fields  # options are plain mappings, so that a new one needs no migration
        case "NumberText":
            fields |= {"negative": None, "width": 0, "below": (), "above": (), "zero": "", "lakhs": False}
        case "DateText":
            fields |= {"others": (), "last_year": 2068}  # where strptime turns the century
            fields |= {"months": (), "is_guess": fields["period"] == "12"}
        case "Table":
            fields |= {"compounds": {}, "places": {}}
        case "Pipeline":
            groups = (fields["outcome_step"] or node).fields["groups"]  # the step's were never weighed
            fields |= {"chain": None, "critic": None, "part_size": None, "privacy": None}
            fields |= {"keys_follow_request": False, "learnt_shares": groups.fields["real_shares"]}
        case "OutcomeStep":
            fields["gaps"] = None
            span = fields["proxy"] and fields["proxy"].fields.pop("span")
            for plan in fields["plans"].values():
                repair = plan.fields["repair"] and _repair(span, **plan.fields["repair"].fields)
                plan.fields |= {"repair": repair, "findings": (), "aims": (), "measure": ""}
        case "ProxyModel":
            fields |= dict.fromkeys(("legitimate", "design", "slopes"))
        case "Rules":
            fields["near"] = ()
        case "Sum":
            return _formula(**fields)
        case "Field":
            fields |= {"pool": None, "reason": ""}
        case "Quantiles":
            fields |= {"grids": np.zeros(0), "heaped": np.zeros(0), "short": 0.0}
        case "Side":
            fields["free"] = -1
        case "Serials":
            fields |= {"form": "text" if fields.pop("as_text") else "number", "lead": (0, 0)}
        case "Pattern":
            fields["span"] = 2**62
        case "Wording":
            from faker.providers.person.en_US import Provider  # version 1 took its given names from there

            style = "surname" if fields["style"] == "word" else fields["style"]
            fields |= {"given": " ".join(Provider.first_names), "style": style, "case": ""}
        case "vqdiffusion.Config" | "RCCGANConfig":
            # Only a refit reads these. The default presets are the ones that scale with the table, or calibrate.
            is_default = bool(fields.get("scales_with_table") or fields.get("calibrate"))
            fields |= {"trees": is_default, "teacher_people": 5_000 * is_default}
        case "Scorer":
            fields["intercepts"] = tuple(_intercept(booster.tobytes()) for booster in fields["boosters"])
        case "vqdiffusion.Model":
            fields["weights"] = _renamed(fields["weights"], {"tilt": "logit_bias"})
    return Node(node.tag, fields)
