import gzip
import io
import traceback
import unicodedata
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from synthcity_fairvq.io.tables import Dialect, read_table

pytestmark = pytest.mark.both_installs

ROWS = [[f"P{i:02}", str(20 + 7 * i % 31), f"{1000 + 37 * i}.5", ["Zoë", "NA", "None"][i % 3]] for i in range(24)]
HEADER = ["id", "age", "pay", "label"]


def lines(rows=(HEADER, *ROWS), separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


def with_pay(spell, separator=";"):
    return lines([HEADER, *([a, b, spell(pay), d] for a, b, pay, d in ROWS)], separator)


def zipped(**members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, text in members.items():
            archive.writestr(name.replace("_", "."), text)
    return data.getvalue()


def replaced(row, column, text, rows=ROWS):
    return [[text if (i, j) == (row, column) else cell for j, cell in enumerate(each)] for i, each in enumerate(rows)]


CLEAN = pd.DataFrame(ROWS, columns=HEADER, dtype=object).astype({"age": "int64", "pay": "float64"})
TOTAL = CLEAN["pay"].sum()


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
        (lines(separator=";"), {}),
        (lines(separator="\t"), {}),
        (lines(separator="|"), {}),
        (lines(end="\r"), {}),
        (lines().encode("cp1252"), {}),
        (lines(separator="\t").encode("utf-16"), {"name": "table.txt"}),
        (lines().encode("utf-8-sig"), {"encoding": "utf-8"}),
        (unicodedata.normalize("NFD", lines()), {}),
        (lines([[f'"{cell}"' for cell in row] for row in (HEADER, *ROWS)], ", "), {}),
        (lines([HEADER]) + lines(ROWS, end=",\n"), {}),
        (with_pay(lambda pay: pay.replace(".", ",")), {}),
        (with_pay(lambda pay: f'"{pay.replace(".", ",")}"', ","), {}),
        (with_pay(lambda pay: f"1.{pay[1:-2]},50").encode("cp1252"), {}),
        (with_pay(lambda pay: f"1\u00a0{pay[1:-2]},5"), {}),
        ("sep=;\n" + lines(separator=";"), {}),
        ("sep=;\n" + lines(separator=";"), {"separator": ";", "skip_rows": 1}),
        ("who,years,money,kind\n" + lines(), {"skip_rows": 1}),
        (with_pay(lambda pay: f"1,{pay[1:-2]}5E+03"), {}),
        (lines([HEADER, *([f'="{row[0]}"', *row[1:]] for row in ROWS)]), {}),
        (zipped(table_csv=lines(), README_txt="About"), {"name": "export.zip"}),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_every_way_of_saving_gives_the_same_table(read, content, options):
    pd.testing.assert_frame_equal(read(content, **options), CLEAN)


@pytest.mark.parametrize(
    ("content", "options", "skipped"),
    [
        ("Payroll\n" + lines(), {}, "line 1."),
        ("Payroll,,,\n,,,\n" + lines(), {}, "line 1."),
        ("Payroll, May, draft\nExported,2020-05-31\n\n" + lines(), {}, "lines 1, 2."),
        ("Payroll, May\n\n" + with_pay(lambda pay: pay.replace(".", ",")), {}, "line 1."),
        ("Person,,Job,\n" + lines(), {}, "line 1."),
        (lines([HEADER, ["", "years", "EUR", ""], *ROWS]), {}, "line 2."),
        (lines([HEADER, ["-", "years", "", "-"], *ROWS]), {}, "line 2."),
        (lines([HEADER, ["", "-", "-", ""], *ROWS]), {}, "line 2."),
        (lines([HEADER, ["Who?", "How old?", "How much?", "Which?"], *ROWS]), {"skip_rows": 0}, "line 2."),
        (lines([HEADER, *ROWS[:9]]) + "\ufeff" + lines([HEADER, *ROWS[9:]]), {}, "line 11."),
        (lines() + f"Total,,{TOTAL},\n", {}, "line 26."),
        (lines() + f',,"${TOTAL:,.2f}",\n', {}, "line 26."),
        (lines() + f"Alle,{CLEAN['age'].sum()},{TOTAL},NA\n", {}, "line 26."),
        (
            lines() + f"Total,,{TOTAL},\nAverage,35,1426,\n\nSource: ERP,,,\n(24 rows affected)\n",
            {},
            "lines 26, 27, 29, 30.",
        ),
        (lines() + "Confidential\n", {}, "line 26."),
        (lines() + "Min,20,1000.5,\nMax,50,1851.5,\n", {}, "lines 26, 27."),
        (lines() + "Total général,,99999.5,\n", {}, "line 26."),
        (lines() + "\nRecord count:,24\n", {}, "line 27."),
        (lines() + "\nlabel,count,,\nNone,8,,\n", {}, "lines 27, 28."),
        (lines([HEADER, *ROWS[:9], ["Page 1 of 2"], *ROWS[9:], ["Page 2 of 2"]]), {}, "lines 11, 27."),
        ("Report,Payroll,,\nFrom,2024-01-01,To,2024-02-01\n,,,\n" + lines(), {}, "lines 1, 2."),
        (
            lines([HEADER, *([f"{ask} your {n}?" for n in HEADER] for ask in ("What is", "Key of")), *ROWS]),
            {},
            "lines 2, 3.",
        ),
        (lines([HEADER, *ROWS[:2], ["East Total", "47", "2038", ""], *ROWS[2:]]), {}, "line 4."),
        (lines([HEADER, ["Total", "", str(TOTAL), ""], *ROWS]), {}, "line 2."),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_lines_that_are_not_data_are_skipped_and_named(read, caplog, content, options, skipped):
    pd.testing.assert_frame_equal(read(content, **options), CLEAN)
    assert [message.partition(": ")[2] for message in caplog.messages] == [skipped]


@pytest.mark.parametrize("last", ["P99,,,", ",41,,", "Total Inc,41,1200.5,NA", "P99,41,99999.5,NA"])
def test_an_unusual_last_person_is_no_footer(read, last):
    assert len(read(lines() + last)) == len(ROWS) + 1


PEOPLE = [[f"Ann {chr(65 + i)}", str(20 + i), str(i % 2), ["Good", "Poor"][i % 2]] for i in range(24)]


@pytest.mark.parametrize(
    ("place", "row", "is_doubted"),
    [
        (0, ["Bob", "n/a", "", ""], False),
        (0, ["Bob", "unknown", "#N/A", "Fair"], False),
        (0, ["Bob", "forty", "", ""], False),
        (4, ["Total Care", "55", "2", "Good"], False),
        (9, ["Mary Ann Lee", "", "", ""], False),
        (24, ["Zed & Co", "", "", "Fair"], False),
        (24, ["", "", "", "Never again, at 9 a day!"], False),
        (24, ["Zed", "", "", ""], True),
        (24, ["Zed", "33", "12", "Good"], True),
        (24, ["Count", "33", "1", "Good"], True),
        (24, ["Total", "33", "1", "Good"], True),
    ],
    ids=str,
)
def test_one_odd_trait_costs_nobody_their_row(read, caplog, place, row, is_doubted):
    rows = [*PEOPLE[:place], row, *PEOPLE[place:]]
    table = read(lines([["name", "age", "claims", "rating"], *rows], "\t"))
    assert table["name"].fillna("").tolist() == [each[0] for each in rows]
    assert [message.endswith("line 26.") for message in caplog.messages] == [True] * is_doubted


def test_a_series_that_doubles_is_no_run_of_totals(read):
    assert read("day,cases\n" + "".join(f"{i},{2**i}\n" for i in range(20)))["cases"].max() == 2**19


def test_a_comma_in_every_line_does_not_outweigh_a_semicolon(read):
    table = read("Name, first;Pay, EUR\nLee, Ann;12,5\nRay, Bo;7,25\n")
    assert table.to_dict("list") == {"Name, first": ["Lee, Ann", "Ray, Bo"], "Pay, EUR": [12.5, 7.25]}


@pytest.mark.parametrize(
    ("row", "column", "written", "value"),
    [
        (23, 3, '"12 High St\nLeeds\nLS1"', "12 High St\nLeeds\nLS1"),
        (0, 3, '"open', '"open'),
        (5, 0, '"Great" stuff', '"Great" stuff'),
        (5, 3, '12" pipe', '12" pipe'),
        (5, 2, "(12.5)", "(12.5)"),
        (5, 3, "long " * 10**5 + "text", "long " * 10**5 + "text"),
    ],
    ids=range(6),
)
def test_an_odd_cell_costs_no_row(read, row, column, written, value):
    table = read(lines([HEADER, *replaced(row, column, written)]))
    assert (len(table), table.iloc[row, column]) == (len(ROWS), value)


@pytest.mark.parametrize("separator", ",\t")
def test_ticks_and_prose_do_not_pass_for_separators(read, separator):
    ticks = [";".join("abcde"[: 1 + i % 5]) for i in range(20)]
    table = pd.DataFrame({"Which, if any?": ticks, "Why?": ["Well, so", None] * 10}, dtype=object)
    pd.testing.assert_frame_equal(read(table.to_csv(sep=separator, index=False)).fillna(""), table.fillna(""))


def test_two_stray_quotes_swallow_no_row(read):
    rows = replaced(3, 0, '"Great stuff', replaced(19, 0, '"Never again'))
    assert read(lines([HEADER, *rows], "\t"), "table.tsv")["id"].tolist() == [row[0] for row in rows]


@pytest.mark.parametrize(
    ("cells", "beside", "options", "values"),
    [
        (["1.499", "993"], "2,5", {}, [1499, 993]),
        (["1.499", "993"], "2.5", {}, [1.499, 993]),
        (["1.499", "993"], "x", {"thousands": "."}, [1499, 993]),
        (["1.499", "993"], "x", {"decimal": "."}, [1.499, 993]),
        (["1.499", "1.200.000"], "x", {}, [1499, 1200000]),
        (["1.499", "0"], "x", {}, [1.499, 0]),
        (["1,499", "993"], "2,5", {}, [1.499, 993]),
        (["1,499", "993"], "x", {}, ["1,499", "993"]),
        (["1.499 €", "993 €"], "2,5", {}, ["1499 €", "993 €"]),
        (["1.499", "n/a"], "2,5", {}, ["1499", "n/a"]),
        (["$1,244", "($5)"], "x", {}, ["$1,244", "($5)"]),
        (["31.01.2024", "148/80"], "2,5", {}, ["31.01.2024", "148/80"]),
    ],
)
def test_one_column_settles_the_marks_of_another(read, cells, beside, options, values):
    text = lines([["amount", "other"], *([cell, beside] for cell in cells)], "\t")
    assert read(text, "table.tsv", **options)["amount"].tolist() == values


@pytest.mark.parametrize(
    ("content", "options", "advice"),
    [
        (lines(separator=";"), {"separator": ";", "decimal": ","}, r"'pay'.* --decimal '\.'"),
        (with_pay(lambda pay: f"1,{pay[1:-2]}"), {}, "--thousands ',' or --decimal ','"),
        (with_pay(lambda pay: f"1.{pay[1:-2]}"), {}, r"--thousands '\.' or --decimal '\.'"),
        (with_pay(lambda pay: f"1.{pay[1:-2]}", "\t") + "P99\t41\t993\tNA", {}, "'pay'.* two ways"),
        ("who,years,money,kind\n" + lines(), {}, "--skip-rows 0 .* units.* --skip-rows 1"),
        (lines(ROWS), {}, "looks like a row of data"),
        ("P01,0,1,Zoë\nP02,1,1,Zoë\nP03,0,0,NA\n", {}, "looks like a row of data"),
        (lines() + "P99,41\n", {}, "Row 26 has 2 field"),
        (lines([HEADER, *replaced(5, 3, "Zoë, Jr.")]), {}, "Row 7 has 5 field"),
        (lines([HEADER[1:], *ROWS]), {}, "Row 2 has 4 field"),
        (lines([HEADER, *replaced(3, 0, '"P03', replaced(19, 0, 'P19"'))]), {}, "lines 5 to 21 one row"),
        (lines().encode("cp1252"), {"encoding": "utf-8"}, "--encoding"),
        (gzip.compress(lines().encode())[:-40], {"name": "table.csv.gz"}, "runcated"),
        (zipped(a_csv=lines(), b_csv=lines()), {"name": "export.zip"}, "2 tables"),
        (lines([HEADER]), {}, "no rows"),
        ("", {}, "empty"),
        ("\n\n", {}, "empty"),
        ('{"id": "P01"}\n{"id": P99}', {"name": "table.jsonl"}, "Line 2 is not valid JSON"),
        (lines(), {"name": "table.doc"}, "does not say its format"),
        (lines(), {"name": "table.xlsx"}, "not an Excel file"),
        (lines(), {"name": "table.dta"}, "not a Stata file"),
        (lines(), {"name": "table.parquet"}, "not a parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_doubtful_file_gets_its_cause_and_no_cell_is_quoted(read, content, options, advice):
    with pytest.raises(ValueError, match=advice) as caught:
        read(content, **options)
    shown = "".join(traceback.format_exception(caught.value))
    assert not any(cell in shown for cell in ("P0", "P99", "Zoë"))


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
        (["1 619", "-479"], [1619, -479], "int64"),
        (["612 345 678", "698 765 432"], ["612 345 678", "698 765 432"], "object"),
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


@pytest.mark.parametrize("at", range(4))
def test_any_one_name_may_be_blank(read, at):
    table = read(lines([[*HEADER[:at], "", *HEADER[at + 1 :]], *ROWS]))
    assert table.to_dict("list") == CLEAN.rename(columns={HEADER[at]: f"Unnamed: {at}" if at else ""}).to_dict("list")


def test_a_row_may_equal_names_that_are_numbers(read):
    assert read("0,1,2\n0,1,2\n1,1,0\n").to_numpy().tolist() == [[0, 1, 2], [1, 1, 0]]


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


def test_a_parquet_cell_that_cannot_be_held_is_not_quoted(tmp_path):
    pq.write_table(pa.table({"name": pa.array([b"Zoe\xff"]).view(pa.string())}), tmp_path / "a.parquet")
    with pytest.raises(ValueError, match="broken text") as caught:
        read_table(tmp_path / "a.parquet", Dialect())
    assert "Zoe" not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("names", [["id", "", "pay"], ["id", "age", ""], ["id", ""], ["id", "", "", "label"]], ids=str)
@pytest.mark.parametrize("title", ["", "Staff\n"])
def test_a_narrow_table_keeps_names_of_which_one_is_blank(read, names, title):
    table = read(title + lines([names, *(row[: len(names)] for row in ROWS)]))
    assert list(table) == [name or f"Unnamed: {j}" for j, name in enumerate(names)]
    assert table["id"].tolist() == CLEAN["id"].tolist()


@pytest.mark.parametrize("names", [["id", "2020"], ["id", "2019", "2020"], ["id", "1", "2"]], ids=str)
def test_names_that_are_numbers_do_not_give_way_to_a_title(read, names):
    title = ["Exported by", "Ann", ""] if len(names) > 2 else ["Staff", ""]
    assert list(read(lines([title, names, *([row[0], row[1], row[1]][: len(names)] for row in ROWS)]))) == names
