"""What a private fit tells the user. It is all worked out from released figures."""

from __future__ import annotations

from collections.abc import Sequence

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.private.atoms import Atoms
from synthcity_fairvq.private.ledger import Ledger

MOST_NAMED = 10
NOTABLE = 0.01
"""A share of the rows that is worth a notice, as a loss or as an error."""


def announce(ledger: Ledger, columns: Sequence[Atoms], threshold: int, sigma: float, *, has_rules: bool) -> None:
    """`threshold` rows make a label show at a first look, and `sigma` is the noise on one column's counts."""
    unit = "Anyone with several rows is less well protected: name their ID with entity=."
    if ledger.entity is not None:
        unit = "People with more rows weigh less than in the source. rows_per_person= sets that number."
    notify(f"Differential privacy is on: {ledger.guarantee}. {unit}")
    notify(
        f"A value that fewer than about {threshold:,} rows hold may be lost, unless domain= lists it. From here on, "
        '"the real rows" and "the source" mean a stand-in table that was drawn from noisy counts.'
    )
    if has_rules:
        notify(
            "The declared rules are imposed without a check against the real rows, so a wrong one distorts the rows."
        )
    if sigma > NOTABLE * ledger.n_rows:
        error = f"about {100 * sigma / ledger.n_rows:.0f} in 100" if sigma < ledger.n_rows / 2 else "any amount"
        needed = float(f"{sigma / NOTABLE:.2g}")
        notify(
            f"The table is small for this budget. Expect each label's share of the rows to be off by {error}, and all "
            f"but the strongest relations to be lost. At epsilon {ledger.epsilon:g}, {len(columns):,} columns need "
            f"about {needed:,.0f} rows. Keep fewer columns, declare more in domain=, or raise epsilon."
        )
    remarks = {
        "Fresh surrogates replace {}. Change a column's role with roles=.": [
            each for each in columns if each.surrogates
        ],
        "The ranges of {} are estimates. A bound may lie beyond the real one, and a long tail is cut short, which "
        "lowers its mean.": [each for each in columns if len(each.histogram.low) and each.declared.bounds is None],
        "Every row gets the same value, or none, in {}. Any other was too rare for this budget.": [
            each for each in columns if each.is_constant
        ],
        "The levels of {} lose their order, since domain= does not list them.": [
            each for each in columns if each.declared.dtype.ordered and not each.is_listed
        ],
    }
    for remark, named in remarks.items():
        if named:
            notify(remark.format(listing((each.declared.name for each in named), MOST_NAMED)))
    lossy = sorted((each for each in columns if each.rest > NOTABLE), key=lambda each: -each.rest)
    for is_listed, cause in enumerate(("are too rare for this budget, or too thinly spread,", "domain= does not list")):
        if lost := [f"{each.declared.name!r} ({each.rest:.0%})" for each in lossy if each.is_listed == is_listed]:
            notify(f"Values that {cause} come out as (other) or as missing in {listing(lost, MOST_NAMED, str)}.")
