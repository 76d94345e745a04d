"""Round numbers: as edges that are nobody's value, and as a habit of the source that the output keeps."""

from __future__ import annotations

import numpy as np

from synthcity_fairvq.table.rows import to_grid

_FINEST = 1e-6


def roundest(low: float, high: float, step: float) -> float:
    """The point of the grid from `low` to `high` that has the fewest digits. It tells nothing of either end."""
    unit = step or 1.0
    low, high = (round(low / unit), round(high / unit)) if step else (low, high)
    if low <= 0 <= high:
        return 0.0
    digits = -int(np.ceil(np.log10(max(abs(low), abs(high)))))
    middle = float(low / 2 + high / 2)
    found = next((r for d in range(digits, digits + 18) if low <= (r := round(middle, d)) <= high), middle)
    return float(to_grid(np.array(found * unit), step))


def between(below: float, above: float, step: float) -> float:
    """A round number strictly between two values."""
    margin = step or (above - below) / 100
    return roundest(below + margin, above - margin, step)


def cut_between(below: float, above: float, step: float) -> float:
    """The least value of the upper of two runs. It is a round number that nobody holds, if there is room."""
    return between(below + step, above, step) if above - below > 2.5 * step else above


def find_heaping(numbers: np.ndarray, step: float, min_count: int) -> tuple[np.ndarray, np.ndarray, float]:
    """How `numbers`, one for each person, are rounded; and by how much they fall short of that, as 9.99 does."""
    found = [(*_heaping(to_grid(numbers + short, step), step, min_count), short) for short in (0.0, step)]
    return max(found, key=lambda each: each[1].max(initial=0))


def _heaping(numbers: np.ndarray, step: float, min_count: int) -> tuple[np.ndarray, np.ndarray]:
    """Coarser grids that more `numbers` lie on than chance gives, and the share that is rounded to each or beyond."""
    grids, shares, finer, on_finer = [], [], step, 1.0
    exponent = int(np.floor(np.log10(step or _FINEST)))
    for grid in (float(f"{lead}e{power}") for power in range(exponent, exponent + 16) for lead in (1, 5)):
        if grid <= step or (step and abs(grid / step - round(grid / step)) > 1e-6):
            continue
        on_grid = float((np.abs(to_grid(numbers, grid) - numbers) <= 1e-12 * np.abs(numbers) + grid * 1e-7).mean())
        if on_grid * len(numbers) < min_count or grid > np.median(np.abs(numbers)):
            break
        ratio = finer / grid
        excess = (on_grid - ratio * on_finer) * len(numbers)
        if excess >= max(min_count, 3 * np.sqrt(ratio * on_finer * len(numbers))):
            grids.append(grid)
            shares.append(excess / len(numbers) / (1 - ratio))
        finer, on_finer = grid, on_grid
    return np.array(grids), np.minimum.accumulate(np.array(shares))
