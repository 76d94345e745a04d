"""The Cantor encoding of labels, as an RDT transformer."""

from __future__ import annotations

import numpy as np
import pandas as pd
from rdt.transformers import BaseTransformer

from synthcity_fairvq.common import notify
from synthcity_fairvq.transformers import cantor
from synthcity_fairvq.transformers.seeding import rdt_rng

UNSEEN = 0.5
"""The middle of [0, 1], which is no point of the Cantor set."""


class CantorConditionalEncoder(BaseTransformer):
    """A label as a draw from the Cantor distribution, in ⌈log₂ labels⌉ columns: `digit0`, `digit1` and so on.

    A missing value seen at fit is a label like any other. A label that was not seen becomes 0.5 in every column, and
    comes back as a missing value. Any other vector comes back as a fitted label.
    """

    INPUT_SDTYPE = "categorical"
    SUPPORTED_SDTYPES = ("categorical", "boolean", "ordinal")

    def _fit(self, data: pd.Series) -> None:
        # The commonest labels get the lowest codes, which leaves the rarest beside the codes not in use.
        codes, labels = pd.factorize(data)
        self._labels = labels[np.argsort(-np.bincount(codes[codes >= 0]), kind="stable")]
        self._dtype, self._n_codes = data.dtype, len(labels) + int((codes < 0).any())
        self.output_properties = {
            f"digit{k}": {"sdtype": "float", "next_transformer": None} for k in range(cantor.length(self._n_codes))
        }

    def _transform(self, data: pd.Series) -> np.ndarray:
        codes = np.where(data.isna(), len(self._labels), self._labels.get_indexer(data))
        unseen = (codes < 0) | (codes >= self._n_codes)
        if unseen.any():
            notify(f"{unseen.sum()} cell(s) of {data.name!r} hold a label not seen at fit, and will come back missing.")
        return np.where(unseen[:, None], UNSEEN, cantor.encode(codes.clip(min=0), self._n_codes, rdt_rng()))

    def _reverse_transform(self, data: pd.Series | pd.DataFrame) -> pd.DataFrame:
        vectors = pd.DataFrame(data).to_numpy(dtype=float)
        missing = (vectors == UNSEEN).all(1) | np.isnan(vectors).any(1)
        codes = np.where(missing, len(self._labels), cantor.decode(vectors, self._n_codes))
        return pd.Series(self._labels, dtype=self._dtype).reindex(codes).to_frame()
