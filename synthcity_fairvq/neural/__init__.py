"""What both generators use: the encoding of rows, the training loop, the optimiser and calibration."""

from synthcity_fairvq.neural.calibration import calibrate
from synthcity_fairvq.neural.encoding import FEWEST_SCORES, KNOTS, Coder, Encoding, Smooth, fit_number
from synthcity_fairvq.neural.engine import TEACHER_PEOPLE, Engine, Grouping, Train, student_share
from synthcity_fairvq.neural.optimizer import Soap, for_linalg
from synthcity_fairvq.neural.segments import LIMIT, Segments
from synthcity_fairvq.neural.training import (
    Run,
    Stage,
    batches,
    building,
    choose_device,
    restore,
    reuse_freed_memory,
    torch_generator,
    weights_of,
)

__all__ = [
    "FEWEST_SCORES",
    "KNOTS",
    "LIMIT",
    "TEACHER_PEOPLE",
    "Coder",
    "Encoding",
    "Engine",
    "Grouping",
    "Run",
    "Segments",
    "Smooth",
    "Soap",
    "Stage",
    "Train",
    "batches",
    "building",
    "calibrate",
    "choose_device",
    "fit_number",
    "for_linalg",
    "restore",
    "reuse_freed_memory",
    "student_share",
    "torch_generator",
    "weights_of",
]
