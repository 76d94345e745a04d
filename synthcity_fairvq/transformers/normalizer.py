"""The NVMM-VGM encoding of numbers, as an RDT transformer."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from rdt.errors import TransformerInputError
from rdt.transformers import BaseTransformer

from synthcity_fairvq.io.models import from_bytes, to_bytes
from synthcity_fairvq.table import SMALLEST_SPIKE, find_spikes
from synthcity_fairvq.transformers.nvmm import Mixture
from synthcity_fairvq.transformers.seeding import rdt_rng


class NVMMVGMNormalizer(BaseTransformer):
    """A number as `component`, its mode, and `normalized`, its value carried into that mode's translation.

    The first components are exact: the column's spikes in order, then the missing value if it has any. The rest are
    Gaussian. Nothing is clipped, so every finite number comes back, however far out in a tail.

    Args:
        max_modes: The most Gaussian modes to fit.
        epsilon: The least distance, in the column's standard deviations, by which each mode's mean moves (Eq. 15).

    Attributes:
        mixture: After fit, the Gaussian modes and their translations.
    """

    INPUT_SDTYPE = "numerical"

    def __init__(self, max_modes: int = 10, epsilon: float = 0.005) -> None:
        super().__init__()
        if max_modes < 1 or not epsilon > 0:
            raise TransformerInputError(f"max_modes and epsilon must be above 0, not {max_modes} and {epsilon}.")
        self.max_modes, self.epsilon = max_modes, epsilon
        self.output_properties = {
            "normalized": {"sdtype": "float", "next_transformer": None},
            "component": {"sdtype": "categorical", "next_transformer": None},
        }

    def __getstate__(self) -> dict[str, Any]:
        """The mixture is pickled in the model file's format, which has migrations."""
        return {name: to_bytes(value) if name == "mixture" else value for name, value in vars(self).items()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if isinstance(state.get("mixture"), bytes):
            self.mixture = from_bytes(state["mixture"])

    def _fit(self, data: pd.Series) -> None:
        numbers, rng = self._numbers(data), rdt_rng()
        missing = np.isnan(numbers)
        spikes = find_spikes(numbers, np.arange(len(numbers)), SMALLEST_SPIKE)
        smooth = numbers[~missing & ~np.isin(numbers, spikes)]
        self._dtype, self._atoms = data.dtype, np.r_[spikes, numbers[missing][:1]]
        # Even a column of spikes alone has a Gaussian mode, for numbers that it never held.
        fitted = next(each for each in (smooth, spikes, np.zeros(1)) if len(each))
        self.mixture = Mixture.fit(fitted, self.max_modes, rng).translated(self.epsilon, rng)
        self._n_components = len(self._atoms) + len(self.mixture.means)

    def _transform(self, data: pd.Series) -> pd.DataFrame:
        numbers = self._numbers(data)
        atoms = pd.Index(self._atoms).get_indexer(numbers)
        modes, carried = self.mixture.transform(numbers, rdt_rng())
        components = np.where(atoms >= 0, atoms, len(self._atoms) + modes)
        return pd.DataFrame({"normalized": np.where(atoms >= 0, 0.0, carried), "component": components.astype(float)})

    def _reverse_transform(self, data: pd.DataFrame) -> pd.DataFrame:
        carried, components = data.to_numpy(dtype=float).T
        codes = np.nan_to_num(components).round().clip(0, self._n_components - 1).astype(np.int64)
        numbers = self.mixture.inverse((codes - len(self._atoms)).clip(min=0), carried)
        exact = codes < len(self._atoms)
        numbers[exact] = self._atoms[codes[exact]]
        numbers[np.isnan(components)] = np.nan
        dtype = self._dtype
        if pd.api.types.is_integer_dtype(dtype):
            limits = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
            # As a float, the largest 64-bit integer rounds up to one that does not fit.
            numbers = numbers.round().clip(limits.min, np.floor(np.nextafter(float(limits.max + 1), 0)))
            if isinstance(dtype, np.dtype) and np.isnan(numbers).any():
                dtype = float
        return pd.Series(numbers).astype(dtype).to_frame()

    @staticmethod
    def _numbers(data: pd.Series) -> np.ndarray:
        try:
            numbers = pd.to_numeric(data).to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError):
            raise TransformerInputError(f"Column {data.name!r} must hold numbers.") from None
        if np.isinf(numbers).any():
            raise TransformerInputError(
                f"Column {data.name!r} holds infinity. Replace it with a number or a missing value."
            )
        return numbers
