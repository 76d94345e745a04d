"""The whole of disclosure control for one table, in the order in which it is applied."""

from __future__ import annotations

from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from synthcity_fairvq.common import listing
from synthcity_fairvq.options import TableOptions
from synthcity_fairvq.table.disclosure.columns import DECLARED, FittedColumn, fit_column, fit_identifier
from synthcity_fairvq.table.disclosure.hints import names_a_key
from synthcity_fairvq.table.disclosure.identifiers import (
    NEARLY_ALL,
    REASONS,
    Kind,
    identifier_kind,
    personal_kind,
    unshared_kind,
)
from synthcity_fairvq.table.disclosure.mixing import mixed
from synthcity_fairvq.table.disclosure.people import People
from synthcity_fairvq.table.disclosure.signs import Signs
from synthcity_fairvq.table.disclosure.surrogates import fit_surrogates
from synthcity_fairvq.table.disclosure.unit import find_people
from synthcity_fairvq.table.types import Compound, Field, Profile, find_compound, settle_day_order

FEWEST_PEOPLE = 10


def profile_people(frame: pd.DataFrame, options: TableOptions) -> tuple[list[Profile], list[Kind | None], People]:
    """Each column's distinct values, the direct identifiers among the columns, and who is behind each row."""
    rows = People(np.arange(len(frame)), options["min_count"])
    profiles = [_profile(name, series, rows) for name, series in frame.items()]
    kinds = [personal_kind(profile) for profile in profiles]
    people = find_people(profiles, kinds, options)
    if people.count < len(frame) or people.others:
        profiles = [_profile(name, series, people.behind(name)) for name, series in frame.items()]
    return profiles, kinds, people


def _profile(name: Hashable, series: pd.Series, people: People) -> Profile:
    return Profile.of(name, series, people.share, people.holding)


def sort_columns(
    frame: pd.DataFrame, options: TableOptions, keep: Collection[Hashable]
) -> tuple[list[Profile], dict[int, Kind], dict[int, Compound], People]:
    """The columns' profiles, those that get surrogates and those that are split (by position), and the people."""
    profiles, personal, people = profile_people(frame, options)
    roles, identifiers, compounds = dict(options["roles"] or {}), {}, {}
    settle_day_order(profiles, roles)
    for profile in profiles:
        profile.neighbours.extend(profiles)
    if people.key and not people.basis:
        roles.setdefault(people.key[0], "identifier")
    for j, (profile, (_, series)) in enumerate(zip(profiles, frame.items(), strict=True)):
        role, is_kept = roles.get(profile.name), profile.name in keep
        # A diagnosis or a postcode may tell people apart too, and is still a code, of which none may be invented.
        is_key = people.key == (profile.name,) and Signs(profile, personal[j]).is_serial
        is_key |= any(other.key == (profile.name,) for other in people.others)
        if not is_kept and (kind := identifier_kind(profile, personal[j], role, is_key=is_key)):
            identifiers[j] = kind
        elif compound := find_compound(series, profile, role, keep=is_kept):
            compounds[j] = compound
        # Whole cells are rare wherever parts combine freely, so rarity counts only in a column that has none.
        elif not (is_kept or role) and (kind := unshared_kind(profile)):
            identifiers[j] = kind
    return profiles, identifiers, compounds, people


def protect(
    frame: pd.DataFrame, options: TableOptions, keep: Collection[Hashable], rng: np.random.Generator
) -> tuple[list[FittedColumn], dict[int, Compound], People]:
    """Count people, replace identifiers by surrogates, and suppress rare labels and extreme numbers.

    Args:
        keep: Columns that are modelled, whatever they hold.

    Returns:
        The columns, or their parts; the compounds, by the position of their first parts; and the people.
    """
    profiles, identifiers, compounds, people = sort_columns(frame, options, keep)
    _check_enough(people)
    roles = options["roles"] or {}
    unique = [j for j in identifiers if _is_unique(profiles[j], roles, people)]
    surrogates = fit_surrogates({j: (profiles[j], kind) for j, kind in identifiers.items()}, unique, people, rng)

    columns: list[FittedColumn] = []
    starts, described = [], list[People]()
    for j, (profile, (_, series)) in enumerate(zip(profiles, frame.items(), strict=True)):
        role, counted = roles.get(profile.name), people.behind(profile.name)
        starts.append(len(columns))
        if kind := identifiers.get(j):
            columns.append(fit_identifier(series, profile, kind, surrogates[j], DECLARED if role else REASONS[kind]))
        elif compound := compounds.get(j):
            for part, name, own in compound.named_parts(series, role, frame.columns):
                columns.append(fit_column(part, _profile(name, part, counted), counted, own, rng))
            first = columns[starts[j]]
            reason = DECLARED if role else compound.reason or first.field.reason
            columns[starts[j]] = replace(first, field=replace(first.field, reason=reason))
        else:
            columns.append(fit_column(series, profile, counted, role, rng))
        if profile.name in keep:
            _check_has_labels(columns[starts[j]].field, people)
        described += [people if j in identifiers else counted] * (len(columns) - starts[j])
    for other in people.others:
        if places := [at for at, each in enumerate(described) if each is other]:
            for at, column in zip(places, mixed([columns[at] for at in places], other, keep, rng), strict=True):
                columns[at] = column
    return columns, {starts[j]: compound for j, compound in compounds.items()}, people


def _check_has_labels(field: Field, people: People) -> None:
    if field.scale is None and field.suppressed_labels and len(field.labels) <= (field.pool == 0):
        raise ValueError(
            f"No label of column {field.name!r} is held by {people.min_count} people (min_count), so it "
            "cannot be modelled as a category. Merge its labels into fewer, or lower min_count."
        )


def _is_unique(profile: Profile, roles: Mapping[Hashable, str], people: People) -> bool:
    return (
        names_a_key(profile)
        or profile.name in roles
        or people.key == (profile.name,)
        or profile.distinct_share > NEARLY_ALL
    )


def _check_enough(people: People) -> None:
    fewest = max(FEWEST_PEOPLE, 2 * people.min_count)
    if people.count < fewest:
        what = f"people in {listing(people.key)}" if people.key else "rows"
        remedy = " If each row is a different person, pass entity=False." * bool(people.basis)
        raise ValueError(
            f"Too few {what}: {people.count}. With min_count={people.min_count}, a fit needs at least {fewest}.{remedy}"
        )
