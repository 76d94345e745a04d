"""An audit of a private fit at the boundary of OpenDP.

One table is fitted, and what each mechanism returns is recorded. Its neighbour, which has one more person, is then
fitted with those same answers. If the mechanisms are the only way in which rows matter, and their sensitivities are as
stated, then the same calls are made, their inputs are close, and everything that leaves the two fits is the same.
"""

import logging
from dataclasses import dataclass
from unittest import mock

import numpy as np
from opendp.mod import Measurement


@dataclass
class Call:
    metric: str
    sensitivity: object
    cost: object
    given: object
    answer: object = None


class _Notices(logging.Handler):
    def __init__(self):
        super().__init__()
        self.messages = []

    def emit(self, record):
        self.messages.append(record.getMessage())


def observed(release, replay=None):
    """The calls that `release()` makes to OpenDP, its notices, and what it returns or raises."""
    calls, booked, notices = [], [], _Notices()
    run, cost_of = Measurement.__call__, Measurement.map

    def mapping(measurement, sensitivity):
        booked[:] = [sensitivity]
        return cost_of(measurement, sensitivity)

    def calling(measurement, given):
        assert replay is None or len(calls) < len(replay), "the neighbour made more calls"
        sensitivity = booked.pop()
        call = Call(str(measurement.input_metric), sensitivity, cost_of(measurement, sensitivity), given)
        if replay is not None:
            _check_distance(replay[len(calls)], call)
        call.answer = run(measurement, given) if replay is None else replay[len(calls)].answer
        calls.append(call)
        return call.answer

    logging.getLogger("synthcity_fairvq").addHandler(notices)
    try:
        with mock.patch.object(Measurement, "__call__", calling), mock.patch.object(Measurement, "map", mapping):
            result = release()
    finally:
        logging.getLogger("synthcity_fairvq").removeHandler(notices)
    return calls, notices.messages, result


def _check_distance(call, other):
    assert (call.metric, call.sensitivity, call.cost) == (other.metric, other.sensitivity, other.cost), "calls differ"
    if isinstance(call.given, dict):
        moved = np.array([other.given.get(key, 0) - call.given.get(key, 0) for key in call.given | other.given])
        distance = (np.count_nonzero(moved), np.linalg.norm(moved), np.abs(moved).max(initial=0))
        assert (np.array(distance) <= call.sensitivity).all(), "keys moved by more than the sensitivity"
        return
    assert len(call.given) == len(other.given), "calls differ"
    moved = np.subtract(other.given, call.given)
    distance = np.abs(moved).max() if "LInf" in call.metric else np.linalg.norm(moved)
    assert distance <= call.sensitivity, "counts moved by more than the sensitivity"
    if "LInf" in call.metric and "monotonic" in call.metric:
        assert moved.min() >= 0 or moved.max() <= 0, "scores moved both ways"


def audit(release, table, neighbour):
    """`release(rows)` returns all that a fit gives out, in a form that can be compared. This returns it too."""
    calls, notices, result = observed(lambda: release(table))
    others, other_notices, other_result = observed(lambda: release(neighbour), calls)
    assert len(calls) == len(others) > 0, "calls differ"
    assert notices == other_notices, "notices differ"
    is_same = result == other_result  # pytest would take minutes to show how two files differ
    assert is_same, "outputs differ"
    return result
