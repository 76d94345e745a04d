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
    for text in (saved, str(report)):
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
