"""The two generators as SDV 2 synthesizers."""

from synthcity_fairvq.common import require

require("sdv", __name__)

from synthcity_fairvq.sdv.hooks import check_hooks
from synthcity_fairvq.sdv.synthesizers import FairDiffuseVQVAESynthesizer, RCCGANSynthesizer

__all__ = ["FairDiffuseVQVAESynthesizer", "RCCGANSynthesizer"]

check_hooks()
