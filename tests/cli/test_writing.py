import csv
import datetime as dt
import weakref
from decimal import Decimal

import pandas as pd
import pyarrow.parquet as pq
import pytest

from synthcity_fairvq.io.tables import Dialect, read_table, write_table

FORMULAS = ["=1+1", "+SUM(A1)", "-2+3", "@cmd", "'=quoted", "+1 555 0100"]
HARMLESS = ["-5", "-1.5e-3", "-", "+4930123", "<=50K", "it's", "-5.2 °C", "a\r=1+1"]


@pytest.mark.parametrize("dtype", ["object", "string", "category"])
def test_formulas_stay_text_and_read_back_unchanged(tmp_path, dtype):
    texts = [*FORMULAS, *HARMLESS]
    table = pd.DataFrame({"=name": pd.Series([*texts, None], dtype=dtype), "n": -3})
    write_table([table], tmp_path / "out.csv", table, Dialect())
    with (tmp_path / "out.csv").open(newline="") as file:
        cells = list(csv.reader(file))
    assert cells == [
        [text, "-3" if i else "n"] for i, text in enumerate(["'=name", *(f"'{t}" for t in FORMULAS), *HARMLESS, ""])
    ]
    assert read_table(tmp_path / "out.csv", Dialect())["=name"].fillna("").tolist() == [*texts, ""]
    assert table["=name"][0] == "=1+1"


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz"])
def test_csv_is_written_in_the_dialect_with_one_header(tmp_path, name):
    dialect = Dialect(";", ",", encoding="utf-16")
    table = pd.DataFrame({"é": [-1.5, 2.25], "n": pd.array([3, None], dtype="Int64")})
    write_table([table[:1], table[1:]], tmp_path / name, table, dialect)
    written = pd.read_csv(tmp_path / name, sep=";", encoding="utf-16", dtype=str, na_filter=False)
    assert written.to_dict("list") == {"é": ["-1,5", "2,25"], "n": ["3", ""]}
    pd.testing.assert_frame_equal(read_table(tmp_path / name, dialect), table)


def test_parquet_has_one_schema_when_the_first_batch_is_blank(tmp_path):
    example = pd.DataFrame({"text": ["a"], "day": [dt.date(2020, 1, 2)], "flag": [True], "sum": [Decimal("1.50")]})
    later = example.assign(sum=Decimal("12345.25")).astype(object)
    blank = pd.DataFrame([[None] * 4], columns=example.columns)
    write_table([blank, later], tmp_path / "out.parquet", example, Dialect())
    assert pq.read_table(tmp_path / "out.parquet").to_pylist() == [*blank.to_dict("records"), *later.to_dict("records")]


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx", "out.jsonl"])
def test_written_batches_are_let_go(tmp_path, name):
    made = []

    def batches():
        for i in range(6):
            assert sum(batch() is not None for batch in made) <= 1
            batch = pd.DataFrame({"a": [i], "b": ["x"]})
            made.append(weakref.ref(batch))
            yield batch

    write_table(batches(), tmp_path / name, pd.DataFrame({"a": [0], "b": ["x"]}), Dialect())
    assert read_table(tmp_path / name, Dialect())["a"].tolist() == list(range(6))


@pytest.mark.parametrize(("separator", "point"), [(",", "."), (";", ",")])
def test_fractions_keep_their_zeros_even_through_a_saved_model(fairvq, tmp_path, separator, point):
    rows = [[f"{k % 7 * k / 10:.2f}", f"{k / 4:g}", f"{k}.0", f"{k % 9 / 1e5:.5f}"] for k in range(45)]
    text = "".join(separator.join(row).replace(".", point) + "\n" for row in [["fee", "hours", "n", "dose"], *rows])
    (tmp_path / "in.csv").write_text(text)
    assert fairvq("fit", "in.csv", "-o", "model", "--generator", "rccgan", "--epochs", 1, "--no-entity").code == 0
    assert fairvq("sample", "model", "-o", "out.csv", "--separator", separator, "--decimal", point).code == 0
    written = pd.read_csv(tmp_path / "out.csv", sep=separator, dtype=str)
    for name, form in {"fee": r"\d+#\d\d", "hours": r"\d+(#\d?[1-9])?", "n": r"\d+#0", "dose": r"0#\d{5}"}.items():
        assert written[name].str.fullmatch(form.replace("#", f"[{point}]")).all(), name
