"""A step is set to a generator: where the generator's rows differ from the real ones, and what will mend that."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.special import ndtr

from synthcity_fairvq.neural import FEWEST_SCORES, KNOTS
from synthcity_fairvq.trees.distributions import Residuals, centred_within
from synthcity_fairvq.trees.draft import Draft, Seen
from synthcity_fairvq.trees.growing import SIGNIFICANT, is_significant
from synthcity_fairvq.trees.steps import Step


def calibrated(plain: Step, draft: Draft, seen: Seen, *, noisy: bool, always: bool) -> Step:
    """The step, for the generator that drew `draft`.

    Args:
        noisy: Whether a difference must stand out from the real rows' own noise too, and not only the draft's.
        always: Whether to move values even where the generator's do not differ.
    """
    leaves = seen.leaves[seen.applies]
    if not len(leaves):
        return replace(plain, moves_codes=True, made=plain.real)
    drawn = np.bincount(leaves, minlength=len(plain.n))
    n = drawn * plain.n / (drawn + plain.n + 1e-9) if noisy else drawn
    shares = plain.shares.beside(leaves, seen.codes[seen.applies])
    # What no real row has is never left in, however seldom the generator draws it.
    is_closed = plain.coder.smooth is None and not draft.reading.variables[plain.child].aspect.is_column
    moves = always or bool(is_significant(*shares.discrepancy(n), SIGNIFICANT - plain.is_spare))
    step = replace(plain, shares=shares if moves else plain.shares, moves_codes=moves or is_closed)
    if plain.real is not None and (always or _misfits(plain, seen, n / drawn.clip(min=1))):
        step = replace(step, made=_made(plain, seen) if seen.smooth.sum() >= FEWEST_SCORES else plain.real)
    if not step.is_needed:
        return step
    if plain.tolerated and any(formula.share < 1 for formula in plain.limits):
        rows = np.arange(len(seen.own))
        wanted = replace(step, tolerated=(), never=()).draw(draft, seen, seen.applies)[0]
        tolerated = (
            (1 - formula.share) * (~np.isnan(formula.excess(draft.reading.cells.T))).sum() / max(broken.sum(), 1)
            for formula, broken in zip(plain.limits, plain.breaches(draft, wanted, rows), strict=True)
        )
        step = replace(step, tolerated=tuple(min(float(share), 1.0) for share in tolerated))
    return _unshifted(step, draft, seen) if moves or step.made or plain.never or plain.tolerated else step


def _misfits(step: Step, seen: Seen, worth: np.ndarray) -> bool:
    """Whether the smooth values' ranks in their leaves are uneven, or still follow the features."""
    assert step.real is not None
    leaves, features = seen.leaves[seen.smooth], seen.features[seen.smooth]
    if not len(leaves):
        return False
    ranks = step.real.ranks(seen.scores[seen.smooth], features, leaves)
    counts = np.bincount(8 * leaves + (8 * ranks).astype(int).clip(max=7), minlength=8 * len(worth)).reshape(-1, 8)
    uneven = 4 * worth @ ((np.sqrt(counts) - np.sqrt(counts.mean(1, keepdims=True))) ** 2).sum(1)
    centred = centred_within(np.c_[ranks, features], leaves, np.ones(len(leaves)))
    explained = centred[:, 1:] @ np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=None)[0]
    sloped = 12 * worth[leaves] @ explained**2
    return bool(is_significant(uneven, 7 * len(worth)) or is_significant(sloped, features.shape[1]))


def _made(step: Step, seen: Seen) -> Residuals:
    scores, features, leaves = (each[seen.smooth] for each in (seen.scores, seen.features, seen.leaves))
    centred = centred_within(np.c_[scores, features], leaves, np.ones(len(leaves)))
    slopes = np.linalg.lstsq(centred[:, 1:], centred[:, 0], rcond=None)[0]
    return Residuals.fit(scores - features @ slopes, slopes, leaves, np.ones(len(leaves)), len(step.n), 2)


def _unshifted(plain: Step, draft: Draft, seen: Seen) -> Step:
    """Limits, and leaves that are not as common as they really are, must not shift the variable as a whole."""
    step, counted = plain, seen.applies & (~draft.contested | (draft.contested.mean() > 0.5))
    target = np.bincount(plain.shares.keys % plain.shares.size, plain.shares.real * plain.n[plain.shares.leaves])
    for turn in range(4):
        _, codes, scores, _ = step.draw(draft, seen, seen.applies)
        counts = np.bincount(codes[counted], minlength=plain.shares.size)
        wanted = np.pad(target, (0, len(counts) - len(target))) / target.sum() * counts.sum()
        statistic, freedom = 4 * ((np.sqrt(counts) - np.sqrt(wanted)) ** 2).sum(), len(counts) - 1
        is_off = bool(statistic > freedom + 2 * np.sqrt(2 * freedom) + 1e-6)
        if is_off := is_off and bool(step.moves_codes or plain.never or plain.tolerated):
            step = replace(step, shares=step.shares.reweighted((wanted + 3) / (counts + 3)), moves_codes=True)
        scores = np.sort(scores[counted & (codes == plain.coder.size - 1)])
        if step.made is not None and len(scores) >= FEWEST_SCORES:
            distance = np.abs(ndtr(scores) - np.linspace(0, 1, len(scores))).max()
            if turn == 0 or distance > 2 / np.sqrt(len(scores)):
                step = replace(step, knots=np.interp(_quantiles_if_off(scores), KNOTS, step.knots))
                is_off = is_off or bool(plain.never or plain.tolerated)
        if not is_off:
            break
    return step


def _quantiles_if_off(scores: np.ndarray) -> np.ndarray:
    """The quantiles of sorted `scores` at KNOTS, or the normal ones where chance explains the difference."""
    ranks = ndtr(KNOTS)
    quantiles = np.quantile(scores, ranks)
    is_off = np.abs(ndtr(quantiles) - ranks) > 3 * np.sqrt(ranks * (1 - ranks) / len(scores))
    return np.maximum.accumulate(np.where(is_off | (np.abs(KNOTS) > 2), quantiles, KNOTS))
