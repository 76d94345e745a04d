"""The Synthcity plugins and fairness metrics. `Plugins()` imports this package, and importing it registers them."""

from synthcity_fairvq.common import require

require("synthcity.metrics.eval", __name__)

from synthcity.metrics.eval import standard_metrics
from synthcity.plugins.core import plugin as _registry

from synthcity_fairvq.synthcity.fairness_metrics import DemographicParityRatio, EqualizedOddsRatio
from synthcity_fairvq.synthcity.loader import FairnessDataLoader
from synthcity_fairvq.synthcity.plugins import FairDiffuseVQVAEPlugin, RCCGANPlugin

__all__ = [
    "DemographicParityRatio",
    "EqualizedOddsRatio",
    "FairDiffuseVQVAEPlugin",
    "FairnessDataLoader",
    "RCCGANPlugin",
]

standard_metrics.extend([DemographicParityRatio, EqualizedOddsRatio])
# For installs whose shims are not beside Synthcity. `Plugins().add` would import the shims, which import this module.
_registry.PLUGIN_REGISTRY.update({plugin.name(): plugin for plugin in (FairDiffuseVQVAEPlugin, RCCGANPlugin)})
