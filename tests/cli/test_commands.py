import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from synthcity_fairvq import load
from synthcity_fairvq.cli import arguments, commands
from synthcity_fairvq.pipeline import sample as batches
from synthcity_fairvq.synthesizer import GENERATORS


def as_text(path, **options):
    return pd.read_csv(path, dtype=str, na_filter=False, **options)


def test_sampled_csv_keeps_the_form_of_the_source(fairvq, loans, model):
    assert fairvq("sample", model, "-o", "out.csv").code == 0
    real, made = as_text(loans), as_text("out.csv")
    assert list(made) == list(real)
    assert len(made) == len(real)
    assert set(made["zip"]) == set(real["zip"])
    assert set(made["region"]) == {"NA", "EU", "'=cmd()"}
    assert set(made["children"]) == {"", "0", "1", "2", "3"}
    assert made["balance"].astype(float).min() < 0
    assert not set(made["customer"]) & set(real["customer"])


def test_streamed_parquet_holds_the_rows_of_the_plain_class(fairvq, model, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", 40)
    options = "-n 130 --seed 3 --strength 0.5 --guidance 1.5"
    assert fairvq("sample", model, "-o", "out.parquet", *options.split()).code == 0
    assert pq.ParquetFile("out.parquet").num_row_groups == 4
    expected = load(model).sample(130, random_state=3, strength=0.5, guidance=1.5)
    expected = expected.infer_objects()  # pandas 3 reads Parquet's text as its own type
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet").fillna(-1), expected.fillna(-1))


def test_options_name_cells_as_the_file_spells_them(fairvq, model):
    asked = "--given zip=00501 --given children= --where age>=50 --where region!=NA"
    shares = "--group-shares F=3 --group-shares M=1"
    assert fairvq("sample", model, "-o", "out.csv", "-n", 40, *asked.split(), *shares.split()).code == 0
    made = as_text("out.csv")
    assert set(made["zip"]) == {"00501"}
    assert set(made["children"]) == {""}
    assert made["age"].astype(int).min() >= 50
    assert "NA" not in set(made["region"])
    assert made["sex"].value_counts().to_dict() == {"F": 30, "M": 10}
    record = json.loads(Path("_out.csv.provenance.json").read_text(encoding="utf-8"))
    assert record["conditioned_on"] == ["zip", "children", "age", "region"]


def test_a_report_holds_out_a_fifth_of_the_people(fairvq, loans, monkeypatch):
    seen, evaluate = {}, commands.fairvq.evaluate

    def spy(train, synthetic, **options):
        seen.update(train=set(train["customer"]), holdout=set(options["holdout"]["customer"]))
        return evaluate(train, synthetic, **options)

    monkeypatch.setattr(commands.fairvq, "evaluate", spy, raising=False)
    as_text(loans).replace(r"\.", ",", regex=True).to_csv("loans.csv", sep=";", index=False)
    options = "--report --entity customer --generator rccgan --epochs 2 --separator ; --decimal ,"
    result = fairvq("synthesize", "loans.csv", *options.split())
    assert result.code == 0
    assert (len(seen["train"]), len(seen["holdout"]), seen["train"] & seen["holdout"]) == (240, 60, set())
    assert "Shape error" in result.out
    assert "<html" in Path("loans-report.html").read_text(encoding="utf-8")
    made = pd.read_csv("loans-synthetic.csv", sep=";", decimal=",")
    assert (len(made), made["balance"].dtype) == (600, float)


def test_the_selection_rate_and_the_legitimate_factors_reach_the_report(fairvq, loans):
    options = "--protected sex --outcome approved --favorable 1 --selection-rate 0.25 --legitimate age --epochs 1"
    said = " ".join(fairvq("synthesize", loans, "--report", "--seed", 0, *options.split()).out.split())
    assert "selects 25% of real people" in said
    assert "Among people alike in “age”" in said


def test_a_required_verdict_sets_the_exit_code_after_the_files_are_written(fairvq, loans):
    result = fairvq("evaluate", loans, loans, "--json", "report.json", "--require", "copying")
    assert result.code == 3
    assert "not passed: copying (signs found)" in result.err
    assert json.loads(Path("report.json").read_text())["verdict"]["copying"]["status"] == "signs found"
    assert fairvq("evaluate", loans, loans).code == 0
    assert fairvq("evaluate", loans, loans, "--require", "parity").code == 3  # not assessed


@pytest.mark.parametrize("output", ["out.csv --separator ;", "out.parquet"])
def test_evaluate_knows_how_sampled_rows_were_made_and_hashes_their_file(fairvq, loans, model, output):
    name, *options = output.split()
    assert fairvq("sample", model, "-o", name, "--seed", 1, *options).code == 0
    assert fairvq("evaluate", loans, name, "--json", "r.json").code == 0
    read = json.loads(Path("r.json").read_text())
    assert [loss["intended"] for loss in read["losses"] if set(loss["columns"]) == {"sex", "approved"}] == [True]
    assert (read["provenance"]["sample_seed"], read["subject"]["selected"]) == (1, "“approved” equal to “1”")
    assert read["provenance"]["synthetic_sha256"] == hashlib.sha256(Path(name).read_bytes()).hexdigest()


def test_a_record_is_not_trusted_for_a_changed_file(fairvq, loans, model):
    assert fairvq("sample", model, "-o", "out.csv", "-n", 50).code == 0
    as_text("out.csv")[1:].to_csv("out.csv", index=False)
    result = fairvq("evaluate", loans, "out.csv")
    assert "another version of out.csv" in result.err
    assert "altered the outcome" not in result.out
    for options in ("--provenance _out.csv.provenance.json", "--altered --outcome approved"):
        assert "altered the outcome column “approved”" in fairvq("evaluate", loans, "out.csv", *options.split()).out
    assert "no record of provenance" in fairvq("evaluate", loans, "out.csv", "--provenance", "out.csv").err


def test_a_role_holds_for_every_table_that_is_evaluated(fairvq):
    Path("a.csv").write_text("grade;score\n" + "".join(f"1.{k % 2}0;{k},5\n" for k in range(30)))
    result = fairvq("evaluate", "a.csv", "a.csv", "--holdout", "a.csv", "--role", "grade=category")
    assert "Shape error 0.000" in " ".join(result.out.split()), result.err


def test_fresh_keys_differ_from_the_held_out_ones(fairvq):
    # The keys are spread evenly, so the widest range that is free in the training rows holds held-out ones.
    real = pd.DataFrame({"ref": [f"K{number:03}" for number in range(0, 1000, 10)], "kind": ["a", "b"] * 50})
    real.to_csv("real.csv", index=False)
    assert fairvq("synthesize", "real.csv", "-o", "out.csv", "--report", "--epochs", 1, "--seed", 0).code == 0
    assert not as_text("out.csv").ref.isin(real.ref).any()


def test_the_holdout_does_not_make_a_small_group_vanish(fairvq):
    groups = [*"abcdefgh"] * 5 + ["z"] * 160
    pd.DataFrame({"group": groups, "hired": [0, 1, 1] * 66 + [0, 1]}).to_csv("real.csv", index=False)
    options = "-o out.csv --report --protected group --outcome hired --epochs 1 --seed 0 -n 1000"
    assert fairvq("synthesize", "real.csv", *options.split()).code == 0
    assert set(as_text("out.csv").group) == set(groups)


def test_guarded_output_evaluates_as_its_source(fairvq, loans):
    as_text(loans).replace("=cmd()", "'=cmd()").to_csv("copy.csv", index=False)
    result = fairvq("evaluate", loans, "copy.csv")
    assert result.code == 0
    assert "Shape error 0.000" in " ".join(result.out.split())
    assert "Copying: signs found" in result.out


def test_inspect_shows_roles_and_takes_overrides(fairvq, loans):
    shown = " ".join(fairvq("inspect", loans, "--role", "children=category").out.split())
    assert all(line in shown for line in ("customer identifier", "children category", "balance number"))


def test_inspect_says_why_and_how_much_is_suppressed_and_who_the_people_are(fairvq):
    jobs = ["cook"] * 45 + [f"job {letter}" for letter in "abcde"]
    pd.DataFrame({"patient_id": range(50), "job": jobs}).loc[list(range(50)) * 6].to_csv("visits.csv", index=False)
    found = fairvq("inspect", "visits.csv")
    assert "job category its values are labels modelled, with rare labels as (other) 10.0%" in " ".join(
        found.out.split()
    )
    assert "300 rows are 50 people. Name another ID with --entity, or pass --no-entity" in found.err
    assert "(other)" not in fairvq("inspect", "visits.csv", "--no-entity").out


def test_demo(fairvq):
    result = fairvq("demo", "--rows", 800, "--epochs", 2)
    assert result.code == 0
    assert "Becker" in result.err
    assert "Fairness is on" in result.err
    assert all(figure in result.out for figure in ("Shape error", "AUC", "Parity ratio"))
    written = sorted(path.name for path in Path("fairvq-demo").iterdir())
    assert written == ["_adult-synthetic.csv.provenance.json", "adult-report.html", "adult-synthetic.csv"]
    assert pd.read_csv("fairvq-demo/adult-synthetic.csv").shape == (800, 15)


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("fit LOANS", 2, "--output"),
        ("sample MODEL -o out.csv -n many", 2, "not a whole number"),
        ("fit absent.csv -o m", 1, "absent.csv does not exist"),
        ("fit LOANS -o m --protected Sex", 1, "Did you mean 'sex'?"),
        ("fit LOANS -o m --protected sex", 1, "name it with --outcome"),
        ("fit LOANS -o m --min-count 0", 1, "--min-count must be"),
        ("fit LOANS -o m --encoding klingon", 1, "--encoding klingon is unknown"),
        ("synthesize LOANS --given age=old", 1, "'age' holds integer values"),
        ("synthesize LOANS -o out.doc", 1, "does not say its format"),
        ("synthesize LOANS -o out.xlsx -n 1048576", 1, "at most 1,048,575 rows"),
        ("sample MODEL -o out.xlsx -n 1048576", 1, "at most 1,048,575 rows"),
        ("synthesize LOANS -o absent/out.csv", 1, "absent does not exist"),
        ("synthesize LOANS --report out.csv", 1, "must end in .html"),
        ("sample LOANS -o out.csv", 1, "is not a synthcity_fairvq model"),
        ("sample MODEL -o out.csv --given region=EUR", 1, "'EU'"),
        ("sample MODEL -o out.csv --where zip>1000", 1, "read as text"),
        ("sample MODEL -o .", 1, "a folder"),
    ],
)
def test_errors_are_one_line_and_leave_nothing(fairvq, loans, model, line, code, cause):
    result = fairvq(*({"LOANS": loans, "MODEL": model}.get(word, word) for word in line.split()), "--quiet")
    assert result.code == code
    assert "error: " in result.err.splitlines()[-1]
    assert cause in result.err.splitlines()[-1]
    assert not list(Path().iterdir())


@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize(("source", "output"), [("a.csv", "a.csv"), ("a.csv", "b.csv"), ("b.csv", "a.csv")])
def test_an_output_never_replaces_an_input(fairvq, link, source, output):
    Path("a.csv").write_text("precious")
    link("a.csv", "b.csv")
    result = fairvq("synthesize", source, "-o", output)
    assert result.code == 1
    assert "would replace the input" in result.err
    assert Path("a.csv").read_text() == Path("b.csv").read_text() == "precious"


def test_an_output_never_joins_an_input_folder(fairvq):
    Path("parts").mkdir()
    assert "part of the input" in fairvq("synthesize", "parts", "-o", "parts/out.parquet").err


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_an_interruption_leaves_the_old_output(fairvq, model, monkeypatch, name):
    draw = batches.Batches.__getitem__

    def interrupted(self, index):
        if index:
            raise KeyboardInterrupt
        return draw(self, index)

    monkeypatch.setattr(batches, "MOST_ROWS", 10)
    monkeypatch.setattr(batches.Batches, "__getitem__", interrupted)
    Path(name).write_text("old")
    result = fairvq("sample", model, "-o", name)
    assert result.code == 130
    assert "interrupted" in result.err
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(name, "old")]


def test_a_saved_model_gives_the_same_file_in_a_fresh_process(fairvq, model):
    line = ["sample", str(model), "-n", "20", "--seed", "1", "-o"]
    result = subprocess.run([sys.executable, "-m", "synthcity_fairvq", *line, "b.csv"], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert fairvq(*line, "a.csv").code == 0
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "synthcity_fairvq", "synthesize", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--protected" in result.stdout
    assert not {"numpy", "pandas", "torch"} & set(result.stderr.split())


def test_the_choices_are_those_of_the_library():
    assert set(arguments.GENERATOR_NAMES) == set(GENERATORS)


def test_rules_are_declared_by_a_repeated_flag(fairvq, loans):
    rules = "--rule", "age >= 30", "--rule", "balance < 10 * age"
    result = fairvq("synthesize", loans, "-o", "out.csv", *rules, "--epochs", 1)
    assert "rows break the rule 'age >= 30'" in result.err
    assert len(pd.read_csv("out.csv").query("age >= 30 and balance < 10 * age")) == 600
    assert "'balance' is below 10 * 'age'." in fairvq("inspect", loans, *rules).out
