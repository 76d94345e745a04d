"""Evidence about any generator's rows: fidelity, accuracy, parity on real people, and privacy."""

from synthcity_fairvq.evaluation.downstream import downstream_ratios

__all__ = ["downstream_ratios"]
