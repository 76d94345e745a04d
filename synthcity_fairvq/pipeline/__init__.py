"""The path from a real table to synthetic rows, for both generators. `flow` shows it from end to end."""

from synthcity_fairvq.pipeline.conditions import Condition
from synthcity_fairvq.pipeline.fitted import Pipeline
from synthcity_fairvq.pipeline.flow import fit_pipeline, try_out
from synthcity_fairvq.pipeline.groups import check_favorable
from synthcity_fairvq.pipeline.request import Given, Where, check_draws, overridden, read_request
from synthcity_fairvq.pipeline.sample import Batches
from synthcity_fairvq.pipeline.seeds import Seeds, first_row_for

__all__ = [
    "Batches",
    "Condition",
    "Given",
    "Pipeline",
    "Seeds",
    "Where",
    "check_draws",
    "check_favorable",
    "first_row_for",
    "fit_pipeline",
    "overridden",
    "read_request",
    "try_out",
]
