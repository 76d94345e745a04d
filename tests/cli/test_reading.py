import gzip

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthcity_fairvq.io.tables import Dialect, read_table

ROWS = [[f"P{i:02}", str(20 + 7 * i % 31), f"{1000 + 37 * i}.5", ["Zoë", "NA", "None"][i % 3]] for i in range(24)]
HEADER = ["id", "age", "pay", "label"]


def lines(rows=(HEADER, *ROWS), separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def with_pay(spell):
    return lines([HEADER, *([a, b, spell(pay), d] for a, b, pay, d in ROWS)], ";")


@pytest.fixture
def read(tmp_path):
    def read(content, name="table.csv", *, text_columns=(), like=None, **dialect):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, Dialect(**dialect), text_columns=text_columns, like=like)

    return read


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (lines(), {}),
        ("\ufeff" + lines(end="\r\n"), {}),
        (lines(end="\n\n") + ",,,\n  \n", {}),
        (lines(separator=", ", end=" \n"), {}),
        (lines(end=",\n"), {}),
        (lines(separator="\t"), {"name": "table.TSV"}),
        (gzip.compress(lines().encode()), {"name": "table.csv.gz"}),
        (lines().encode("cp1252"), {"encoding": "cp1252"}),
        (lines().encode("utf-16"), {"encoding": "utf-16"}),
        ("Payroll\n\n" + lines(), {"skip_rows": 2}),
        (lines(separator=";"), {"separator": ";"}),
        (with_pay(lambda pay: pay.replace(".", ",")), {"separator": ";", "decimal": ","}),
        (with_pay(lambda pay: f"1.{pay[1:-2]},5"), {"separator": ";", "decimal": ",", "thousands": "."}),
        (with_pay(lambda pay: f"1\u00a0{pay[1:]}"), {"separator": ";", "thousands": " "}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_every_way_of_saving_gives_the_same_table(read, content, options):
    expected = pd.DataFrame(ROWS, columns=HEADER).astype({"age": "int64", "pay": "float64"})
    pd.testing.assert_frame_equal(read(content, **options), expected)


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        (lines(separator=";"), {}, "--separator ';'"),
        (lines(separator="\t"), {}, "--separator tab"),
        (with_pay(lambda pay: pay.replace(".", ",")), {}, "--separator ';'"),
        (with_pay(lambda pay: f"1\u00a0{pay[1:-2]},5"), {"separator": ";"}, "'pay'.* --decimal ',' --thousands ' '"),
        (lines(separator=";"), {"separator": ";", "decimal": ","}, r"'pay'.* --decimal '\.'"),
        (with_pay(lambda pay: f"1,{pay[1:-2]}"), {"separator": ";"}, "--thousands ',' or --decimal ','"),
        (with_pay(lambda pay: f"1.{pay[1:-2]}"), {"separator": ";"}, r"--thousands '\.' or --decimal '\.'"),
        (lines() + "P99,41,(12.5),NA\n", {}, "'pay' writes negative numbers as"),
        ("Payroll\n" + lines(), {}, "--skip-rows"),
        ("Payroll,,,\n,,,\n" + lines(), {}, "--skip-rows"),
        ("who,years,money,kind\n" + lines(), {}, "--skip-rows"),
        ("sep=;\n" + lines(separator=";"), {}, "--skip-rows 1"),
        (lines([HEADER, ["", "years", "EUR", ""], *ROWS]), {}, "units"),
        (lines(ROWS), {}, "looks like a row of data"),
        (lines() + lines(), {}, "comes again"),
        (lines([["id", "pay", "pay", "label"], *ROWS]), {}, "Columns 2 and 3 have the same name"),
        (lines() + f"Total,,{sum(float(row[2]) for row in ROWS)},\n", {}, "total of 'pay'"),
        (lines() + "P99,41\n", {}, "Row 26 has 2 field"),
        (lines([HEADER, ["P99", "41", "5", '"open'], *ROWS]), {}, "never closed"),
        (lines().encode("cp1252"), {}, "--encoding"),
        (lines().encode("utf-16"), {}, "--encoding"),
        (gzip.compress(lines().encode())[:-40], {"name": "table.csv.gz"}, "runcated"),
        (lines([HEADER]), {}, "no rows"),
        ("", {}, "empty"),
        (lines(), {"name": "table.xlsx"}, "does not say its format"),
        (lines(), {"name": "table.parquet"}, "not a parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_doubtful_file_gets_its_cause_and_no_cell_is_quoted(read, content, options, advice):
    with pytest.raises(ValueError, match=advice) as caught:
        read(content, **options)
    assert not any(cell in str(caught.value) for cell in ("P0", "P99", "Zoë"))


@pytest.mark.parametrize(
    ("cells", "values", "dtype"),
    [
        (["007", "120", ""], ["007", "120", None], "object"),
        (["3", "", "-4"], [3, None, -4], "Int64"),
        (["3.0", "", "1e-09"], [3.0, None, 1e-9], "float64"),
        (["9007199254740993", ""], [9007199254740993, None], "Int64"),
        (["89014103211118510720", "1"], ["89014103211118510720", "1"], "object"),
        (["9007199254740993", "0.5"], ["9007199254740993", "0.5"], "object"),
        (["+4930123", "+4930124"], ["+4930123", "+4930124"], "object"),
        (["12E3", "14E5"], ["12E3", "14E5"], "object"),
        (["NA", "null", "nan", ""], ["NA", "null", "nan", None], "object"),
        (["1.5", " "], ["1.5", " "], "object"),
        ([" 1.5", " "], [1.5, None], "float64"),
        (["1,234.5", "7.25"], ["1,234.5", "7.25"], "object"),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"], "object"),
    ],
)
def test_text_becomes_a_number_only_without_loss(read, cells, values, dtype):
    column = read(lines([["key", "cell"], *(["k", cell] for cell in cells)], "\t"), "table.tsv")["cell"]
    assert column.dtype == dtype
    assert [None if pd.isna(value) else value for value in column] == values


def test_users_can_name_blanks_and_labels(read):
    table = read('n,code,pair\n1,1.10,"1,2"\nNA,1.1,"2,3"\n', blanks=["NA"], text_columns=["code", "pair"])
    assert table.to_dict("list") == {"n": [1, None], "code": ["1.10", "1.1"], "pair": ["1,2", "2,3"]}


@pytest.mark.parametrize("header", [["", "a", "b"], ["0", "1", "2"], ["region", "2020", "2021"]])
def test_unusual_names_are_still_names(read, header):
    assert list(read(lines([header, ["0", "1", "2.5"], ["1", "0", "2"]]))) == header


def test_a_table_for_comparison_takes_the_kinds_of_the_real_one(read):
    real = pd.DataFrame({"zip": ["007", "120"], "ok": [True, False], "job": [" cook", "vet"], "n": [1, 2]})
    real["seen"] = pd.to_datetime(["2020-01-01", "2020-07-01"]).tz_localize("Europe/Oslo")
    real["wait"] = pd.to_timedelta([5, 60], "s")
    text = lines(
        [
            list(real),
            ["120", "False", "cook", "2.0", "2020-07-01 00:00:00+02:00", "0 days 00:01:00"],
            ["120", "True", "vet", "1", "2020-01-01 00:00:00+01:00", "0 days 00:00:05"],
        ]
    )
    expected = real.iloc[::-1].reset_index(drop=True).assign(zip="120", job=[" cook", "vet"])
    pd.testing.assert_frame_equal(read(text, like=real), expected)


def test_parquet_keeps_long_numbers_with_gaps_and_a_named_index(tmp_path):
    pq.write_table(pa.table({"id": [9007199254740993, None]}), tmp_path / "a.parquet")
    assert read_table(tmp_path / "a.parquet", Dialect())["id"].tolist() == [9007199254740993, pd.NA]
    pd.DataFrame({"key": ["x", "y"], "n": [1, 2]}).set_index("key").to_parquet(tmp_path / "b.parquet")
    assert read_table(tmp_path / "b.parquet", Dialect()).to_dict("list") == {"key": ["x", "y"], "n": [1, 2]}
