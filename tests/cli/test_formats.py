"""Each format, from the file that another program wrote to one that it can open."""

import datetime as dt
import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from synthcity_fairvq.io.tables import Dialect, read_table, write_table

QUICK = ("--epochs", 1, "--seed", 0)


@pytest.fixture
def staff():
    rng, n = np.random.default_rng(0), 120
    return pd.DataFrame(
        {
            "city": rng.choice(["Köln", "München"], n),
            "zip": rng.choice(["01067", "50667"], n),
            "age": rng.integers(20, 70, n),
            "pay": rng.integers(50_000, 300_000, n) / 100,
            "hired": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )


def sheet_rows(path):
    return CalamineWorkbook.from_path(path).get_sheet_by_index(0).to_python()


def test_a_european_export_gives_the_rows_of_a_clean_file_in_its_own_form(fairvq, staff):
    staff.to_csv("clean.csv", index=False)
    european = staff.assign(pay=[f"{pay:,.2f}".translate(str.maketrans(",.", ".,")) for pay in staff["pay"]])
    table = european.to_csv(sep=";", index=False, lineterminator="\r\n")
    Path("excel.csv").write_bytes(f"sep=;\r\nGehälter;;;;\r\n{table}Quelle: ERP;;;;\r\n".encode("cp1252"))
    assert fairvq("synthesize", "clean.csv", *QUICK).code == fairvq("synthesize", "excel.csv", *QUICK).code == 0
    assert Path("excel-synthetic.csv").read_bytes().startswith(b"sep=;\r\ncity;zip;age;pay;hired\r\n")
    made = pd.read_csv("excel-synthetic.csv", sep=";", decimal=",", encoding="cp1252", skiprows=1)
    pd.testing.assert_frame_equal(made, pd.read_csv("clean-synthetic.csv"))


def test_the_byte_order_mark_and_the_header_come_back(fairvq, staff):
    staff.set_axis(["Other", "", "Other", "Other.1", "hired"], axis=1).to_csv(
        "a.csv", index=False, encoding="utf-8-sig"
    )
    assert fairvq("synthesize", "a.csv", "-o", "b.tsv", "--given", "Other.2=40", *QUICK).code == 0
    assert Path("b.tsv").read_text("utf-8").startswith("\ufeffOther\t\tOther\tOther.1\thired\n")
    assert set(pd.read_csv("b.tsv", sep="\t").iloc[:, 2]) == {40}


def test_fit_says_how_to_sample_in_the_same_form(fairvq, staff):
    staff.to_csv("a.csv", index=False, sep=";", decimal=",", encoding="utf-16")
    assert "--separator ';' --decimal ',' --encoding 'utf-16'" in fairvq("fit", "a.csv", "-o", "model", *QUICK).err


def test_standard_input_is_read_and_a_log_gets_no_progress_bar(fairvq, staff, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(staff.to_csv(index=False).encode())))
    result = fairvq("synthesize", "-", *QUICK)
    assert pd.read_csv("stdin-synthetic.csv").shape == staff.shape
    assert "\r" not in result.err


def test_a_workbook_comes_back_as_a_workbook(fairvq, staff):
    with pd.ExcelWriter("staff.xlsx", engine="xlsxwriter") as book:
        pd.DataFrame({"note": ["a", "b"]}).to_excel(book, sheet_name="Notes", index=False)
        staff.to_excel(book, sheet_name="Staff", index=False, startrow=2, startcol=1)
        book.sheets["Staff"].write(0, 1, "Staff in May")
        book.sheets["Staff"].write_row(123, 1, ["Total", None, None, staff["pay"].sum()])
    result = fairvq("synthesize", "staff.xlsx", *QUICK)
    assert "'Staff', and not 'Notes'" in result.err
    names, *rows = sheet_rows("staff-synthetic.xlsx")
    assert (names, len(rows)) == (list(staff), len(staff))
    assert {tuple(map(type, row)) for row in rows} == {(str, str, float, float, dt.date)}
    assert {row[1] for row in rows} == {"01067", "50667"}
    assert fairvq("evaluate", "staff.xlsx", "staff-synthetic.xlsx").code == 0
    assert read_table(Path("staff.xlsx"), Dialect(sheet="Notes"))["note"].tolist() == ["a", "b"]
    assert "Did you mean 'Staff'?" in fairvq("inspect", "staff.xlsx", "--sheet", "Stuff").err


def test_cells_of_a_workbook_keep_their_types(tmp_path):
    columns = {"rate": [1.499, 993], "code": ["12", "34"], "pasted": [12, "34"], "ok": [True, False]}
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        for j, (name, cells) in enumerate(columns.items()):
            sheet.write_column(0, j, [name, *cells])
    table = read_table(tmp_path / "a.xlsx", Dialect())
    assert table.to_dict("list") == columns | {"pasted": [12, 34]}
    assert [dtype.kind for dtype in table.dtypes] == ["f", "O", "i", "b"]


def test_a_merged_cell_holds_for_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.merge_range("B1:C2", "Staff")
        sheet.write_row("B3", ["team", "age"])
        sheet.merge_range("B4:B5", "east")
        sheet.merge_range("B6:B7", "west")
        sheet.write_column("C4", [31, 45, 28, 52])
        sheet.merge_range("F4:F9", "")
    table = read_table(tmp_path / "a.xlsx", Dialect())
    assert table.to_dict("list") == {"team": ["east", "east", "west", "west"], "age": [31, 45, 28, 52]}


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "{=A1}", "00501", "https://example.com", "<r>a</r>"]
    table = pd.DataFrame({"=text": texts, "key": 9007199254740993, "old": dt.date(1850, 1, 2)})
    write_table([table], tmp_path / "a.xlsx", table, Dialect())
    assert sheet_rows(tmp_path / "a.xlsx") == [list(table), *([t, "9007199254740993", "1850-01-02"] for t in texts)]
    assert b"</f>" not in zipfile.ZipFile(tmp_path / "a.xlsx").read("xl/worksheets/sheet1.xml")


def test_json_lines_come_back_with_their_types(fairvq, staff):
    staff = staff.assign(hired=staff["hired"].astype(str), age=staff["age"].astype("Int64").mask(staff["age"] > 60))
    staff.assign(remote=staff["pay"] > 1500).to_json("staff.jsonl", orient="records", lines=True)
    assert fairvq("synthesize", "staff.jsonl", *QUICK).code == 0
    rows = list(map(json.loads, Path("staff-synthetic.jsonl").read_text("utf-8").splitlines()))
    kinds = {tuple(map(type, row.values())) for row in rows}
    assert kinds == {(str, str, age, float, str, bool) for age in (int, type(None))}
    assert {row["zip"] for row in rows} == {"01067", "50667"}


@pytest.mark.parametrize("form", ["{}\n{}\n", "[\n{},\n{}\n]"])
def test_json_keeps_long_numbers_beside_missing_keys(tmp_path, form):
    (tmp_path / "a.json").write_text(form.format('{"id": 9007199254740993, "tags": [1]}', '{"tags": []}'))
    table = read_table(tmp_path / "a.json", Dialect())
    assert (table["id"].tolist(), table["tags"].tolist()) == ([9007199254740993, pd.NA], ["[1]", "[]"])


def test_stata_keeps_its_codes_and_labels(fairvq, staff):
    staff = staff.assign(sex=[2, 5] * 60, pay=staff["pay"].astype("float32"))
    labels = {"value_labels": {"sex": {2: "male", 5: "female"}}, "variable_labels": {"pay": "Monthly pay"}}
    staff.to_stata("staff.dta", write_index=False, version=118, convert_dates={"hired": "td"}, **labels)
    assert fairvq("synthesize", "staff.dta", "--given", "sex=female", *QUICK).code == 0
    with pd.read_stata("staff-synthetic.dta", iterator=True) as file:
        made = file.read(convert_categoricals=False)
        assert (file.value_labels(), file.variable_labels()["pay"]) == (labels["value_labels"], "Monthly pay")
    assert (set(made["sex"]), set(made["city"]), set(made["zip"])) == ({5}, {"Köln", "München"}, {"01067", "50667"})
    assert [made[name].dtype.kind for name in ("age", "pay", "hired")] == ["i", "f", "M"]
    assert made["pay"].equals(made["pay"].round(2))


def test_stata_labels_give_away_no_name_and_no_rare_label(fairvq, staff):
    names = {i: f"Realname{i} Muster" for i in range(120)}
    labels = {"name": names, "ward": {1: "east", 2: "Realrare", 3: "west"}}
    staff = staff.assign(name=list(names), ward=[2, *[1] * 59, *[3] * 60])
    staff.to_stata("staff.dta", write_index=False, version=118, value_labels=labels)
    assert fairvq("synthesize", "staff.dta", *QUICK).code == 0
    written = Path("staff-synthetic.dta").read_bytes()
    assert not any(text.encode() in written for text in (*names.values(), "Realrare"))
    assert {"east", "west"} <= set(pd.read_stata("staff-synthetic.dta")["ward"])


def test_stata_holds_far_dates_and_more_text_than_labels_can(tmp_path):
    table = pd.DataFrame({"until": [dt.date(9999, 12, 31), None] * 2000, "name": [f"Person {i}" for i in range(4000)]})
    write_table([table], tmp_path / "a.dta", table[:2], Dialect(value_labels={"name": {1: "Ann"}}))
    assert read_table(tmp_path / "a.dta", Dialect()).to_dict("list") == table.to_dict("list")


def test_stata_takes_any_column(tmp_path, caplog):
    table = pd.DataFrame(
        {
            "first name": ["Zoë", None],
            "n": pd.array([3, None], "Int64"),
            "key": [9007199254740993, 1],
            "ok": [True, False],
            "seen": pd.to_datetime(["2020-01-02 03:04:05", None]),
            "kind": pd.Categorical(["a", None]),
        }
    )
    write_table([table], tmp_path / "a.dta", table, Dialect())
    first = ["Zoë", 3, "9007199254740993", 1, table["seen"][0], "a"]
    assert pd.read_stata(tmp_path / "a.dta").iloc[0].tolist() == first
    assert read_table(tmp_path / "a.dta", Dialect()).iloc[1].isna().tolist() == [True, True, False, False, True, True]
    assert "are now 'first_name'" in caplog.text


@pytest.mark.parametrize("suffix", ["sav", "xpt"])
def test_spss_and_sas_give_csv(fairvq, staff, suffix):
    if suffix == "sav":
        coded = staff.assign(city=(staff["city"] == "Köln") + 1)
        pyreadstat.write_sav(coded, "staff.sav", variable_value_labels={"city": {1: "München", 2: "Köln"}})
    else:
        pyreadstat.write_xport(staff, "staff.xpt")
    assert fairvq("synthesize", f"staff.{suffix}", *QUICK).code == 0
    made = pd.read_csv("staff-synthetic.csv", dtype=str)
    assert (set(made["city"]), set(made["zip"])) == ({"Köln", "München"}, {"01067", "50667"})
    assert made["age"].str.fullmatch(r"\d\d").all()
    assert made["hired"].str.startswith("202").all()
