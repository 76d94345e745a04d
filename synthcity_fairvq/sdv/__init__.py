"""The two generators as SDV 2 synthesizers."""

from importlib.util import find_spec

if find_spec("sdv") is None:
    raise ImportError(
        "synthcity_fairvq.sdv needs SDV 2, which is not installed. On Python 3.12 it cannot be installed beside "
        "Synthcity, as the two need different versions of torch: use Python 3.10 or 3.11, or the plain-pandas classes."
    )

from synthcity_fairvq.sdv.hooks import check_hooks
from synthcity_fairvq.sdv.synthesizers import FairDiffuseVQVAESynthesizer, RCCGANSynthesizer

__all__ = ["FairDiffuseVQVAESynthesizer", "RCCGANSynthesizer"]

check_hooks()
