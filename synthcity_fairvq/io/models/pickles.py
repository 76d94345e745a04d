"""Rewriting a pickle of format version 1, which names our classes by their modules at the time.

The pickle is read with a stand-in for each of those classes, and written again with each model as the bytes of a
version 1 model file. The usual migrations then apply whenever it is opened.
"""

from __future__ import annotations

import io
import pickle
import re
from collections.abc import Mapping
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from synthcity_fairvq.io.models.file import to_bytes
from synthcity_fairvq.io.models.tree import Node

_PACKAGE = "synthcity_fairvq"
_GENERATORS = {"FairDiffuseVQVAE": "fair_diffuse_vqvae", "RCCGAN": "rccgan"}
# The modules whose classes were stored objects, and the tags of those that were not stored under their own names.
_STORED_IN = re.compile(
    rf"{_PACKAGE}\.(options|pipeline|training|transformers\.nvmm|(table|fairness|rccgan|vqdiffusion)\.\w+)"
)
_TAGS = {
    "fairness.amounts.Amounts": "AmountOutcome",
    "fairness.attributes.Attribute": "ProtectedAttribute",
    "fairness.classes.Classes": "ClassOutcome",
    "fairness.notions.Plan": "FairnessPlan",
    "fairness.proxy.Proxy": "ProxyModel",
    "rccgan.condition.Condition": "RCCGANCondition",
    "rccgan.condition.Part": "RCCGANPart",
    "rccgan.config.Config": "RCCGANConfig",
    "rccgan.layout.Layout": "RCCGANLayout",
    "rccgan.model.FittedGAN": "RCCGANModel",
    "vqdiffusion.config.Config": "vqdiffusion.Config",
    "vqdiffusion.model.Model": "vqdiffusion.Model",
}


class _OldObject(Node):
    def __setstate__(self, state: dict[str, Any]) -> None:
        self.fields = state

    def __reduce__(self) -> tuple[Any, ...]:
        return bytes, (to_bytes(self, version=1),)


class _OldModel(_OldObject):
    def __reduce__(self) -> tuple[Any, ...]:
        old = self.fields
        parts = {name: old[name] for name in ("config", "settings", "sampling")}
        file = to_bytes({"generator": _GENERATORS[self.tag], **parts, "pipeline": old["_pipeline"]}, version=1)
        state = {"file": file, "device": old["device"], "verbose": old["verbose"]}
        return getattr(import_module(_PACKAGE), self.tag), (), state


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module == f"{_PACKAGE}.generators":
            return type(name, (_OldModel,), {"tag": name})
        if _STORED_IN.fullmatch(module):
            return type(name, (_OldObject,), {"tag": _TAGS.get(f"{module.partition('.')[2]}.{name}", name)})
        return super().find_class(module, name)


def _write_dates_as_text(model: _OldModel, formats: Mapping[str, str]) -> None:
    """The SDV adapter used to turn these columns into timestamps and back. Now the model itself spells them."""
    for field in model.fields["_pipeline"].fields["table"].fields["fields"]:
        if declared := formats.get(field.fields["column"].fields["name"]):
            field.fields["dtype"].fields |= {"base": "object", "blank": np.nan, "zoneinfo": False}
            if dates := field.fields["scale"]:
                offset = pd.Timestamp(0, tz=dates.fields["zone"]).strftime("%z" if "%z" in declared else "%Z")
                spelling = {"form": "text", "layout": re.sub("%[-#]", "%", declared), "offset": offset, "places": 6}
                spelling |= {"unpadded": "".join(re.findall("%[-#]([dmHIMS])", declared)), "upper": False}
                field.fields["scale"] = Node("DateText", dates.fields | spelling)


def upgraded(old: bytes) -> bytes | None:
    """The pickle in today's form, or None if it holds nothing of version 1. Like any unpickling, this runs its code."""
    import cloudpickle  # as the hosts do, for the classes that users define in their scripts

    unpickler = _Unpickler(io.BytesIO(old))
    whole = unpickler.load()
    parts: list[Any] = list(unpickler.memo.copy().values())
    if not any(isinstance(part, _OldObject) for part in parts):
        return None
    for part in parts:
        if type(part).__module__ == f"{_PACKAGE}.sdv.synthesizers" and (
            formats := vars(part).pop("_date_formats", None)
        ):
            _write_dates_as_text(part.model, formats)
    new: bytes = cloudpickle.dumps(whole)
    pickle.loads(new)  # so that a pickle is never replaced by one that does not open
    return new
