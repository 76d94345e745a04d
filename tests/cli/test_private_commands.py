import json
from pathlib import Path

import pandas as pd
import pytest
from audit import audit

from synthcity_fairvq.io.tables import Dialect, read_untyped

OPTIONS = "--epsilon 100 --protected sex --outcome approved --favorable 1 --entity customer --epochs 1 --seed 0 --quiet"
DOMAIN = "--domain sex=F,M --domain approved=0,1 --domain age=25..60 --config trees=false"


@pytest.mark.both_installs
def test_one_dirty_row_changes_neither_a_columns_type_nor_a_word_that_is_printed(fairvq, loans):
    def release(text):
        Path("real.csv").write_text(text, encoding="utf-8")
        fitted = fairvq("fit", "real.csv", "-o", "model", *OPTIONS.split(), *DOMAIN.split())
        assert fitted.code == 0, fitted.err
        sampled = fairvq("sample", "model", "-o", "rows.parquet", "--seed", 0)
        return fitted, sampled, Path("model").read_bytes()

    header, *lines = loans.read_text().splitlines(keepends=True)
    dirty = 'C1,,99999,Zürich,2.5,unknown,"1,5",maybe\n'
    audit(release, "".join([header, *lines]), "".join([header, *lines[:9], dirty, *lines[9:]]))
    rows = pd.read_parquet("rows.parquet")
    assert rows.dtypes[["age", "balance", "approved", "children"]].tolist() == ["int64", "float64", "int64", "Int64"]
    assert rows.age.between(25, 60).all()
    assert set(rows.zip) == {"00501", "02134", "90210"}


def test_a_report_states_the_budget_and_that_it_is_not_covered_itself(fairvq, loans):
    result = fairvq("synthesize", loans, "-o", "rows.csv", "--json", "r.json", *OPTIONS.split(), *DOMAIN.split())
    assert result.code == 0, result.err
    assert "the guarantee does not cover it" in result.err
    budget = json.loads(Path("r.json").read_text())["provenance"]["privacy_budget"]
    assert budget == "epsilon 100 and delta 1e-06, for one person in 'customer', of whose rows at most 2 count"


def test_undeclared_groups_are_refused_with_the_option_to_type(fairvq, loans):
    result = fairvq("fit", loans, "-o", "model", *OPTIONS.split())
    assert result.code == 1
    assert "--domain 'sex=A,B'" in result.err


@pytest.mark.parametrize("suffix", [".csv", ".dta", ".parquet"])
def test_no_row_of_a_file_decides_how_the_others_read(suffix, tmp_path):
    def cells(*more):
        table = pd.DataFrame([(1, " ", True), (2, "x", False)] * 10 + list(more), columns=["code", "note", "flag"])
        path = tmp_path / f"table{suffix}"
        if suffix == ".dta":
            table.drop(columns="flag").to_stata(path, write_index=False, value_labels={"code": {1: "yes", 2: "no"}})
        else:
            getattr(table.astype({"code": "Int64"}), f"to_{suffix[1:]}")(path, index=False)
        return read_untyped(path, Dialect(), by_cell=True).cells[:20]

    for row in ((9, "x ", True), (None, "é", None)):
        pd.testing.assert_frame_equal(cells(row), cells())
