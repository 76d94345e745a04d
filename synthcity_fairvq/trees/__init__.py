"""A chain of small pruned trees, which teaches the networks a small table and calibrates the rows that they draw."""

from synthcity_fairvq.trees.chain import Chain
from synthcity_fairvq.trees.fitting import fit_chain
from synthcity_fairvq.trees.resampling import BROKEN, resample
from synthcity_fairvq.trees.teacher import ample_rows, teacher_rows

__all__ = ["BROKEN", "Chain", "ample_rows", "fit_chain", "resample", "teacher_rows"]
