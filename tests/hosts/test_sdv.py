import inspect
import pickle

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sdv", reason="SDV 2 cannot be installed beside Synthcity on Python 3.12")

from rdt.transformers import FloatFormatter, UniformEncoder
from sdv.cag import (
    FixedCombinations,
    FixedIncrements,
    Inequality,
    OneHotEncoding,
    Range,
    SingleTableProgrammableConstraint,
)
from sdv.errors import InvalidDataError
from sdv.evaluation import evaluate_quality, run_diagnostic
from sdv.metadata import Metadata
from sdv.sampling import Condition
from sdv.single_table import CTGANSynthesizer
from sdv.utils import load_synthesizer

from synthcity_fairvq.sdv import FairDiffuseVQVAESynthesizer, RCCGANSynthesizer

SYNTHESIZERS = [FairDiffuseVQVAESynthesizer, RCCGANSynthesizer]
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sdv")


def describe(table):
    return Metadata.detect_from_dataframes({"people": table})


def fitted(cls, table, constraints=(), **options):
    synthesizer = cls(describe(table), **{"epochs": 2, "random_state": 0, **options})
    if constraints:
        synthesizer.add_constraints(constraints)
    synthesizer.fit({"people": table})
    return synthesizer


@pytest.fixture(scope="module")
def staff(hiring):
    rng, n = np.random.default_rng(0), len(hiring)
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D")
    return hiring.astype({"region": "category", "grade": "int8", "bonus": "Int64"}).assign(
        staff_id=[f"real-{i}" for i in range(n)],
        email=[f"real{i}@firm.example" for i in range(n)],
        joined=days.strftime("%d/%m/%Y"),
    )


@pytest.fixture(scope="module", params=SYNTHESIZERS)
def synthesizer(request, staff):
    return fitted(request.param, staff, epochs=20)


def test_every_argument_of_ctgan_is_accepted(hiring, caplog):
    parameters = inspect.signature(CTGANSynthesizer).parameters
    defaults = {name: each.default for name, each in parameters.items() if name != "metadata"}
    made = RCCGANSynthesizer(describe(hiring), **defaults | {"enable_gpu": False})
    assert made.get_parameters() == defaults | {"enable_gpu": False}
    settings = made.model.settings
    assert (settings["epochs"], settings["batch_size"], settings["lr"], settings["device"]) == (300, 500, 2e-4, "cpu")
    assert len(caplog.messages) == 1
    assert "pac" in caplog.text
    with pytest.raises(TypeError, match="Did you mean 'epochs'"):
        RCCGANSynthesizer(describe(hiring), epoch=3)
    with pytest.raises(ValueError, match="Did you mean 'sex'"):
        RCCGANSynthesizer(describe(hiring), protected="Sex")


def test_types_keys_and_pii(synthesizer, staff):
    rows = pd.concat([synthesizer.sample(300)["people"], synthesizer.sample(200, batch_size=100)["people"]])
    assert rows.dtypes.to_dict() == staff.dtypes.to_dict()
    assert list(rows.columns) == list(staff.columns)
    assert rows["staff_id"].nunique() == 500
    assert not rows[["staff_id", "email"]].stack().str.startswith("real").any()
    assert rows["joined"].str.fullmatch(r"\d\d/\d\d/202[12]").all()


def test_gaps_keep_their_link_to_other_columns(synthesizer):
    rows = synthesizer.sample(1000)["people"]
    assert (rows["bonus"].notna() == rows["staff"]).mean() >= 0.99
    assert rows["staff"].mean() == pytest.approx(0.5, abs=0.1)


def test_sdvs_reports(synthesizer, staff):
    arguments = ({"people": staff}, synthesizer.sample(1000), describe(staff))
    assert run_diagnostic(*arguments, verbose=False).get_score() == 1
    assert evaluate_quality(*arguments, verbose=False).get_score() > 0.8


def test_reset_sampling_and_saving_replay_the_rows(synthesizer, tmp_path):
    synthesizer.reset_sampling()
    synthesizer.save(tmp_path / "model.pkl")
    first, second = (synthesizer.sample(20)["people"] for _ in range(2))
    assert not first["skill"].equals(second["skill"])
    synthesizer.reset_sampling()
    assert synthesizer.sample(20)["people"].equals(first)
    assert load_synthesizer(tmp_path / "model.pkl").sample(20)["people"].equals(first)


def test_conditions(synthesizer, tmp_path):
    conditions = [Condition({"sex": "F", "skill": 1.23}, 30), Condition({"bonus": None}, 20)]
    rows = synthesizer.sample_from_conditions(conditions, output_folder_path=tmp_path)["people"]
    assert rows[["sex", "skill"]].head(30).to_numpy().tolist() == [["F", 1.23]] * 30
    assert rows["bonus"].tail(20).isna().all()
    assert not rows["staff"].tail(20).any()
    assert pd.read_csv(tmp_path / "people.csv")["staff_id"].tolist() == rows["staff_id"].tolist()
    with pytest.raises(ValueError, match="Did you mean 'north'"):
        synthesizer.sample_from_conditions([Condition({"region": "North"}, 1)])


@pytest.mark.parametrize("columns", [["skill", "joined", "bonus"], ["sex", "bonus", "email"]])
def test_remaining_columns(synthesizer, staff, columns):
    known = staff.loc[100:105, columns]
    rows = synthesizer.sample_remaining_columns(known)["people"]
    pd.testing.assert_frame_equal(rows[columns], known, check_names=False, check_index_type=False)
    assert rows["staff"].equals(staff.loc[100:105, "staff"])


def test_loss_values(synthesizer):
    losses = synthesizer.get_loss_values()
    assert list(losses.columns) == ["Epoch", "Generator Loss", "Discriminator Loss"]
    assert losses["Epoch"].tolist() == list(range(len(losses)))
    assert 2 < len(losses) <= 20
    assert np.isfinite(losses["Generator Loss"]).all()
    assert len(synthesizer.get_loss_values_plot().data) == 2


def test_fairness_after_a_constraint_on_the_protected_column(hiring, gap):
    table = hiring.assign(region=hiring["region"].mask((hiring["sex"] == "F") & (hiring["region"] == "west"), "north"))
    constraints = [FixedCombinations(["sex", "region"])]
    synthesizer = fitted(FairDiffuseVQVAESynthesizer, table, constraints, epochs=20, protected="sex", outcome="hired")
    rows = synthesizer.sample(4000)["people"]
    assert set(rows.loc[rows["sex"] == "F", "region"]) == {"north", "south"}
    assert abs(gap(rows)) < 0.1
    synthesizer.update_sampling(fairness="none")
    assert gap(synthesizer.sample(4000)["people"]) > 0.2


class Total(SingleTableProgrammableConstraint):
    def get_updated_metadata(self, metadata):
        metadata.remove_column("total")
        return metadata

    def transform(self, data):
        return data.drop(columns="total")

    def reverse_transform(self, data):
        return data.assign(total=data["low"] + data["high"])

    def is_valid(self, data):
        return data["total"] == data["low"] + data["high"]


def test_constraints_hold_in_plain_and_conditional_rows():
    rng, n = np.random.default_rng(0), 300
    low, heads = 5 * rng.integers(0, 40, n), rng.integers(0, 2, n)
    table = pd.DataFrame({"low": low, "high": low + rng.integers(1, 30, n), "heads": heads, "tails": 1 - heads})
    table = table.assign(limit=table["high"] + rng.integers(1, 30, n), total=table["low"] + table["high"])
    constraints = [
        Inequality("low", "high", True),
        FixedIncrements("low", 5),
        OneHotEncoding(["heads", "tails"]),
        Range("low", "high", "limit"),
        Total(),
    ]
    synthesizer = fitted(RCCGANSynthesizer, table, constraints)
    assert {"'low' is below 'high'.", "'high' is below 'limit'."} <= set(synthesizer.model.table.rules)
    assert "`low` < `high` < `limit`" in synthesizer.model.settings["rules"]
    asked = synthesizer.sample_from_conditions([Condition({"low": 50}, 20), Condition({"heads": 1}, 20)])["people"]
    rows = pd.concat([asked, synthesizer.sample(160)["people"]])
    assert len(rows.query("low < high < limit and low % 5 == 0 and heads + tails == 1 and total == low + high")) == 200
    assert asked["low"].head(20).tolist() + asked["heads"].tail(20).tolist() == [50] * 20 + [1] * 20


@pytest.mark.parametrize("preparation", ["none", "constraints", "transformers"])
def test_nothing_saved_holds_a_row_or_a_withheld_value(preparation, planted, leaks, tmp_path):
    table = planted.astype({"email": "category"}).assign(person_id=planted["email"])
    metadata, data = describe(table), {"people": table}
    assert leaks(pickle.dumps(metadata)) == {"label", "pay", "day"}
    synthesizer = RCCGANSynthesizer(metadata, epochs=2)
    if preparation == "constraints":
        synthesizer.add_constraints([FixedCombinations(["job", "site"]), Inequality("start", "end")])
    synthesizer.auto_assign_transformers(data)
    assert leaks(pickle.dumps(synthesizer)) == set()
    if preparation == "transformers":
        synthesizer.update_transformers({"job": UniformEncoder(), "pay": FloatFormatter(enforce_min_max_values=True)})
    synthesizer.fit(data)
    synthesizer.validate(data)
    rows = synthesizer.sample(1000)["people"]
    synthesizer.save(tmp_path / "model.pkl")
    for saved in ((tmp_path / "model.pkl").read_bytes(), pickle.dumps(synthesizer.get_metadata()), pickle.dumps(rows)):
        assert leaks(saved) == set()
    assert set(rows["job"]) == {"clerk", "nurse", "driver"}
    assert rows["pay"].max() < planted["pay"].nlargest(2).iloc[-1]
    assert rows["pay"].max() not in set(planted["pay"])
    assert (rows["end"] == rows["end"].dt.normalize()).all()


@pytest.mark.parametrize(("spelling", "constrained"), [("%y-%m-%d", False), ("%d%m%Y", True), ("%y.%-m.%-d", False)])
def test_dates_are_read_by_their_declared_format(planted, spelling, constrained):
    table = planted[["start", "end"]].iloc[1:].apply(lambda dates: dates.dt.strftime(spelling))
    table.loc[:30, "end"] = np.nan
    columns = {name: {"sdtype": "datetime", "datetime_format": spelling} for name in table}
    synthesizer = RCCGANSynthesizer(Metadata.load_from_dict({"tables": {"people": {"columns": columns}}}), epochs=2)
    if constrained:
        synthesizer.add_constraints([Inequality("start", "end")])
    synthesizer.fit({"people": table})

    dates = synthesizer.sample(500)["people"].apply(pd.to_datetime, format=spelling.replace("%-", "%"))
    assert dates["start"].between(planted["start"].iloc[1:].min(), planted["start"].max()).all()
    assert not (dates["start"] > dates["end"]).any()
    given = table[["end"]].iloc[25:35].reset_index(drop=True)
    assert synthesizer.sample_remaining_columns(given)["people"][["end"]].equals(given)


def test_declared_ranges_are_still_checked(hiring):
    with pytest.raises(InvalidDataError, match="Out of range"):
        RCCGANSynthesizer(describe(hiring)).fit({"people": hiring.assign(skill=99.0)})


def test_a_protected_column_that_sdv_takes_for_pii_is_refused(hiring):
    with pytest.raises(ValueError, match="'state' must reach the generator"):
        fitted(
            FairDiffuseVQVAESynthesizer, hiring.rename(columns={"region": "state"}), protected="state", outcome="hired"
        )


def test_account_numbers_that_detection_calls_numerical_still_get_surrogates(hiring):
    rng = np.random.default_rng(0)
    table = hiring.assign(Konto=rng.choice(rng.integers(2 * 10**9, 10**10, 12), len(hiring)))
    synthesizer = RCCGANSynthesizer(Metadata.detect_from_dataframes({"people": table}), epochs=1)
    synthesizer.fit({"people": table})
    assert not synthesizer.sample(300)["people"]["Konto"].isin(table["Konto"]).any()


def test_a_sparse_measure_that_detection_calls_ordinal_does_not_become_keys(hiring):
    table = hiring[["skill"]].assign(dose=pd.Series([1.0, 2, 3, 5, 8, 13, 21, 34]))
    columns = {"skill": {"sdtype": "numerical"}, "dose": {"sdtype": "ordinal"}}
    metadata = Metadata.load_from_dict({"tables": {"t": {"columns": columns}}})
    synthesizer = RCCGANSynthesizer(metadata, epochs=1, config={"trees": False}, verbose=False)
    synthesizer.fit({"t": table})
    assert synthesizer.sample(500)["t"]["dose"].isna().all()
