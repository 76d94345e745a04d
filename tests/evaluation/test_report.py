import hashlib
import json
import pickle
import re
import subprocess
import sys
from dataclasses import replace
from html import escape, unescape

import matplotlib
import numpy as np
import pandas as pd
import pytest

from synthcity_fairvq import FairDiffuseVQVAE
from synthcity_fairvq.evaluation import evaluate, frontier
from synthcity_fairvq.evaluation.report import page, plots

MARKUP = "<script>alert(1)</script> $\\frac{$ {{ 7*7 }} 女性"


@pytest.fixture(scope="module")
def report(loans):
    """The generator copies its rows, secrets and all; the report must not."""
    rows = loans(900, 0).replace({"woman": MARKUP}).rename(columns={"approved": "<b>ok</b>"})
    rows["since"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(900) % 400, "D")
    rows.loc[:1, ["sex", "job", "<b>ok</b>"]] = "Zanzibar"
    rows.loc[2, "income"] = 987654.0
    options = {"protected": "sex", "outcome": "<b>ok</b>", "favorable": "yes", "altered": True}
    return evaluate(rows[:600], rows[:600], holdout=rows[600:], **options)


@pytest.fixture(scope="module")
def saved(report, tmp_path_factory):
    folder, before = tmp_path_factory.mktemp("report"), dict(matplotlib.rcParams.copy().find_all("^(?!backend)"))
    report.save(folder / "report.html")
    assert dict(matplotlib.rcParams.find_all("^(?!backend)")) == before
    assert [path.name for path in folder.iterdir()] == ["report.html"]
    return re.sub(r"base64,[^\"]+", "", (folder / "report.html").read_text(encoding="utf-8"))


def test_the_page_stands_alone_and_opens_with_the_verdict(saved):
    assert set(re.findall(r'(?:src|href)="([^"]*)"', saved)) == {"data:image/png;"}
    assert saved.index("Four-fifths rule") < saved.index("signs found") < saved.index("<img")
    assert not re.search(r"\b(nan|None)\b", saved)


def test_names_and_labels_stay_text(saved):
    assert "<script" not in saved
    assert "<b>" not in saved
    assert escape(MARKUP) in saved


def test_no_rare_label_or_extreme_value_is_shown_or_kept(report, saved):
    for text in (saved, str(report), report.to_json()):
        assert not re.search("Zanzibar|987,?654", text)
    assert b"Zanzibar" not in pickle.dumps(report)
    (income,) = (profile for profile in report.profiles if profile.name == "income")
    assert plots.histogram(income, income.edges).axes[0].get_xlim()[1] < 100


def test_a_group_of_two_has_no_count_or_rate(report):
    assert report.groups.loc["(rare or unknown values)"].isna().all()


@pytest.mark.parametrize(
    ("altered", "words"), [(True, "A fairness step altered"), (False, "No fairness step"), (None, "not stated")]
)
def test_the_altered_column_is_stated(report, altered, words):
    sentence = replace(report.subject, altered=altered).alteration
    assert words in sentence
    assert "<b>ok</b>" in sentence


def test_the_text_sets_real_beside_synthetic(report, saved):
    found = report.figures
    assert re.search(rf"Parity ratio +{found['real_parity_ratio']:.3f} +{found['parity_ratio']:.3f}", str(report))
    assert "Copying: signs found." in str(report)
    assert report.subject.alteration in unescape(saved)


def test_an_extreme_outcome_moves_no_figure(loans):
    train, made, holdout = (loans(500, seed) for seed in range(3))

    def figures(extreme):
        real, held = (rows.assign(income=[extreme, *rows.income[1:]]) for rows in (train, holdout))
        report = evaluate(real, made, holdout=held, outcome="income", protected="sex", legitimate="job")
        return [report.figures[name] for name in ("mse", "mae", "r2", "real_mse")] + report.gaps["raw"].tolist()

    assert figures(7_345_000) == pytest.approx(figures(300), rel=0.02)


def test_an_extreme_feature_cannot_be_read_from_a_model_or_a_correlation(loans):
    train, made, holdout = (loans(500, seed) for seed in range(3))

    def figures(extreme):
        real, held = (rows.assign(debt=[extreme, *rows.debt[1:]]) for rows in (train, holdout))
        report = evaluate(real, made, holdout=held, outcome="income")
        return report.models["mse"].tolist() + sorted(report.pairs["error"])

    assert figures(7_345_000) == pytest.approx(figures(1000), rel=0.02)


def test_no_subtraction_reveals_the_outcome_of_a_group_of_one(loans, named):
    def shown(outcome):
        train = loans(400, 0)
        train.loc[0, ["sex", "approved"]] = "other", outcome
        report = evaluate(train, loans(400, 1), **named)
        return report.figures["real_favorable_rate"], report.groups.to_json()

    assert shown("yes") == shown("no")


@pytest.mark.parametrize(
    ("spell", "ticks"),
    [
        (lambda days: pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D"), {"2019", "2020"}),
        (lambda days: (pd.Timestamp("2018-01-01") + pd.to_timedelta(days, "D")).strftime("%d/%m/%Y"), {"2019", "2020"}),
        (lambda days: pd.period_range("2018-01", periods=48, freq="M")[days // 30], {"2019", "2020"}),
        (lambda days: [f"{day // 60:02}:{day % 60:02}" for day in days], {"00:00", "16:00"}),
        (lambda days: pd.to_timedelta(days, "h"), {"days", "40"}),
    ],
)
def test_times_are_plotted_on_their_own_axes(spell, ticks):
    rng = np.random.default_rng(0)
    real, made = (pd.DataFrame({"when": spell(rng.integers(1400, size=400)), "x": rng.random(400)}) for _ in range(2))
    (when,) = (profile for profile in evaluate(real, made).profiles if profile.name == "when")
    (axes,) = plots.histogram(when, when.edges).axes
    assert ticks <= {axes.get_xlabel(), *(label.get_text() for label in axes.get_xticklabels())}


def test_provenance_ties_the_page_and_the_json_to_the_tables(loans, named, tmp_path):
    train, made = loans(300, 0), loans(300, 1)
    report = evaluate(
        train, made, provenance={"generator": MARKUP, "delta": 1e-12, "synthetic_sha256": "0"}, random_state=7, **named
    )
    made.to_csv(tmp_path / "made.csv", index=False, lineterminator="\n")
    digest = hashlib.sha256((tmp_path / "made.csv").read_bytes()).hexdigest()
    report.save(tmp_path / "report.json")
    read = json.loads((tmp_path / "report.json").read_text(), parse_constant=pytest.fail)
    expected = {"generator": MARKUP, "synthetic_sha256": digest, "evaluation_seed": 7, "privacy_budget": "not stated"}
    assert expected.items() <= read["provenance"].items()
    assert read["provenance"]["delta"] == 1e-12
    assert read["figures"] == pytest.approx(report.figures)
    assert read["verdict"]["parity"]["status"] == "not assessed"
    assert [row["group"] for row in read["groups"]] == ["sex=man", "sex=woman"]
    assert digest in report.to_html()


def test_a_notebook_gets_the_page_in_a_frame(report, monkeypatch):
    monkeypatch.setattr(page, "render", lambda _: '<p class="x">&lt;</p>')
    assert 'srcdoc="&lt;p class=&quot;x&quot;&gt;&amp;lt;&lt;/p&gt;"' in report._repr_html_()


def test_a_failed_save_leaves_the_old_file(report, tmp_path, monkeypatch):
    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(page, "render", lambda _: "\ud800")
    with pytest.raises(UnicodeEncodeError):
        report.save(path)
    assert path.read_text() == "old"


def test_importing_is_light():
    heavy = {"sdmetrics", "matplotlib", "synthcity", "sdv"}
    code = f"import sys, synthcity_fairvq.evaluation; sys.exit(sorted({heavy} & set(sys.modules)) or 0)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_frontier_trades_accuracy_for_parity(loans, named, report):
    train, holdout = loans(1500, 0, gap=4), loans(1500, 1, gap=4)
    model = FairDiffuseVQVAE(random_state=0, epochs=20, verbose=False).fit(train, **named)
    found = frontier(model, train, holdout, strengths=[0, 1])
    plain, fair = (found.table.loc[strength] for strength in (0, 1))
    assert found.real["parity_ratio"] < 0.6
    assert fair["parity_ratio"] > plain["parity_ratio"] + 0.2
    assert fair["auc"] < plain["auc"]
    assert list(found.plot().axes[0].lines[0].get_ydata()) == list(found.table["parity_ratio"])
    assert f"{fair['auc']:.3f}" in str(found)
    stated = evaluate(
        train, train, provenance=model.provenance(strength=0.5, selection_rate=0.3), holdout=holdout, **named
    )
    assert (stated.provenance["fairness"], stated.provenance["strength"]) == ("demographic_parity", 0.5)
    assert (stated.subject.altered, stated.figures["selection_rate"]) == (True, pytest.approx(0.3))
    assert "each strength of demographic parity" in replace(report, profiles=()).with_frontier(found).to_html()
    with pytest.raises(ValueError, match="overlaps the training rows"):
        frontier(model, train, train[:300])


def test_a_frontier_says_which_outcome_it_takes_for_the_good_one(loans, report):
    rows = loans(900, 0, gap=4)[["sex", "approved"]].assign(noise=range(900))
    model = FairDiffuseVQVAE(random_state=0, epochs=1, verbose=False, config={"trees": False})
    model.fit(rows[:400], protected="sex", outcome="approved", roles={"noise": "number"})
    found = frontier(model, rows[:400], rows[400:], strengths=[1], selection_rate=0.3)
    assert found.table.loc[1, "selection_rate"] == found.real["selection_rate"] == 0.3
    assert "takes it to be “approved” equal to" in found.note
    assert str(found).endswith("settles it.")
    assert found.note in replace(report, profiles=()).with_frontier(found).to_html()
