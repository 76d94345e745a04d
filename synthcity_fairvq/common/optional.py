"""The error for an adapter whose library is not installed."""

from __future__ import annotations

from importlib import import_module

_FULL = "which the lite install leaves out. In a new environment, run `pip install .` in a clone"
_NEEDS = {
    # Not "synthcity" itself: our shims make an empty package of that name.
    "synthcity.metrics.eval": f"Synthcity, {_FULL}, with Python 3.10 to 3.12",
    "sdv": f"SDV 2, {_FULL}, with Python 3.10 or 3.11. On 3.12, SDV 2 cannot be installed beside Synthcity",
    "rdt": "RDT, which the lite install leaves out. Install it with `pip install 'rdt>=2,<3'`",
    "dask.dataframe": "Dask. Install it with `pip install 'dask[dataframe,distributed]'`",
}


def require(module: str, adapter: str) -> None:
    try:
        import_module(module)
    except ImportError as error:
        raise ImportError(f"{adapter} needs {_NEEDS[module]}. ({error})", name=error.name) from error
