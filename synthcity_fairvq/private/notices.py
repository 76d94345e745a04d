"""What a private fit tells the user. It is all worked out from released figures."""

from __future__ import annotations

from collections.abc import Sequence

from synthcity_fairvq.common import listing, notify
from synthcity_fairvq.private.atoms import Atoms
from synthcity_fairvq.private.ledger import Ledger

NOTABLE = 0.01
"""A share of the rows that is worth a notice, as a loss or as an error."""


def announce(ledger: Ledger, columns: Sequence[Atoms], threshold: int, sigma: float) -> None:
    """`threshold` rows make a label show at a first look, and `sigma` is the noise on one column's counts."""
    unit = "Anyone with several rows is less well protected: name their ID with entity=."
    if ledger.entity is not None:
        unit = "People with more rows weigh less than in the source. rows_per_person= sets that number."
    notify(f"Differential privacy is on: {ledger.guarantee}. {unit}")
    if sigma > NOTABLE * ledger.n_rows:
        error = f"about {100 * sigma / ledger.n_rows:.0f} in 100" if sigma < ledger.n_rows / 2 else "any amount"
        needed = float(f"{sigma / NOTABLE:.2g}")
        notify(
            f"The table is small for this budget. Expect each label's share of the rows to be off by {error}, and all "
            f"but the strongest relations to be lost. At epsilon {ledger.epsilon:g}, {len(columns):,} columns need "
            f"about {needed:,.0f} rows. Keep fewer columns, declare more in domain=, or raise epsilon."
        )
    if cut := [each.declared.name for each in columns if len(each.histogram.low) and each.declared.bounds is None]:
        notify(f"Rare extremes are cut off in {listing(cut)}, so a mean that rests on a long tail will be too low.")
    if surrogates := [each.declared.name for each in columns if each.surrogates]:
        notify(f"Fresh surrogates replace {listing(surrogates)}. Change a column's role with roles=.")
    shares = {each.declared.name: each.rest for each in columns if each.rest > NOTABLE}
    if lost := [f"{name!r} ({share:.0%})" for name, share in sorted(shares.items(), key=lambda pair: -pair[1])]:
        more = f" and {len(lost) - 10} more" if len(lost) > 10 else ""
        notify(
            f"Values that are too rare for this budget come out as (other) or as missing in {', '.join(lost[:10])}"
            f"{more}. A label needs up to about {threshold:,} rows, unless domain= lists it, and a thinly spread "
            "number needs its bounds there."
        )
    if unordered := [each.declared.name for each in columns if each.declared.dtype.ordered and not each.is_in_order]:
        notify(f"The levels of {listing(unordered)} lose their order, since domain= does not list them.")
