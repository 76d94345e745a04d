"""The tables on which the two papers are tested: the bundled Adult, and those of a folder."""

from __future__ import annotations

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from yardstick import read_table


@dataclass(frozen=True)
class Task:
    """A table and the roles of its columns. Labels are text, so `positive` is text too."""

    rows: pd.DataFrame
    labels: list[str]
    outcome: str
    positive: str | None
    protected: str | None

    @property
    def numbers(self) -> list[str]:
        return [name for name in self.rows if name not in self.labels]

    @property
    def roles(self) -> dict[str, str]:
        return dict.fromkeys(self.labels, "category") | dict.fromkeys(self.numbers, "number")

    def split(self, seed: int) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Nine tenths to fit on, of which the fit holds out its own validation rows, and a tenth to test on."""
        shuffled = self.rows.iloc[np.random.default_rng(seed).permutation(len(self.rows))].reset_index(drop=True)
        return shuffled[len(shuffled) // 10 :], shuffled[: len(shuffled) // 10]


def load_task(name: str, folder: Path | None) -> Task:
    """Without a `folder`, which holds `tasks.json` and a `NAME.csv.gz` for each table, there is only Adult."""
    rows, spec = read_table(name, folder)
    labels = [
        column
        for column, cells in rows.items()
        if not pd.api.types.is_numeric_dtype(cells) or cells.nunique() <= 2 or column in spec.get("categorical", ())
    ]
    rows[labels] = rows[labels].astype("string").fillna("(missing)").astype(object)
    return Task(rows, labels, spec["target"], spec.get("positive"), spec.get("protected"))


def read_arguments(parser: argparse.ArgumentParser, results: str) -> argparse.Namespace:
    """Add the options that both papers' commands have, and parse the command line."""
    parser.add_argument("folder", nargs="?", type=Path, help="the other tables, with their tasks.json")
    parser.add_argument("--tables", nargs="+", default=["adult"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[42, 123, 456])
    parser.add_argument("--jobs", type=int, default=1, help="processes, which share the GPU if there is one")
    parser.add_argument("--out", type=Path, default=Path(__file__).parent / "results" / results)
    args = parser.parse_args()
    if args.folder is None and args.tables != ["adult"]:
        parser.error("Only adult is bundled. Name a folder that holds the other tables.")
    args.out.mkdir(parents=True, exist_ok=True)
    return args
