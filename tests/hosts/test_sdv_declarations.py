"""What SDV's metadata declares, and what scripts written for CTGANSynthesizer expect."""

import ast
import importlib
import inspect
import pickle
import sys

import numpy as np
import pandas as pd
import pytest

pytest.importorskip("sdv", reason="SDV 2 cannot be installed beside Synthcity on Python 3.12")

from sdv.cag import FixedCombinations, Inequality
from sdv.metadata import Metadata
from sdv.metadata.errors import InvalidMetadataError
from sdv.sampling import Condition
from sdv.single_table import base

from synthcity_fairvq.sdv import RCCGANSynthesizer, private, suppression, synthesizers
from synthcity_fairvq.sdv.hooks import HOOKS

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sdv")


def declare(**columns):
    columns = {name: each if isinstance(each, dict) else {"sdtype": each} for name, each in columns.items()}
    return Metadata.load_from_dict({"tables": {"t": {"columns": columns}}})


def fitted(table, metadata, epochs=1, constraints=()):
    synthesizer = RCCGANSynthesizer(metadata, epochs=epochs, random_state=0, config={"trees": False})
    synthesizer.add_constraints(list(constraints))
    synthesizer.fit({"t": table})
    return synthesizer


@pytest.mark.parametrize("constraints", [[], [Inequality("low", "high")]])
def test_declared_codes_are_never_invented(constraints):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"shop": rng.integers(1, 400, 1000), "till": 3 * rng.permutation(1000)})
    table = table.assign(low=rng.integers(0, 50, 1000), high=rng.integers(50, 99, 1000))
    metadata = declare(shop="categorical", till="categorical", low="numerical", high="numerical")
    synthesizer = fitted(table, metadata, constraints=constraints)
    assert synthesizer.model.table.roles["role"].tolist() == ["category", "identifier", "number", "number"]
    rows, counts = synthesizer.sample(1000)["t"], table["shop"].value_counts()
    assert set(rows["shop"].dropna()) <= set(counts.index[counts >= 5])
    assert rows["shop"].notna().mean() == pytest.approx(counts[counts >= 5].sum() / 1000, abs=0.1)
    assert not rows["till"].isin(table["till"]).any()


def test_dates_are_read_by_their_format_in_any_type():
    rng = np.random.default_rng(0)
    first, last = pd.Timestamp("2013-01-01"), pd.Timestamp("2015-01-01")
    integers = ["%Y%m%d%H%M%S%f", "%y%m%d%H%M%S", "%y%j", "%y%m%d"]
    layouts = dict(zip("abcde", [*integers, "%Y-%m-%d %H:%M:%S:%f"], strict=True))
    table = pd.DataFrame(
        {
            name: (first + pd.to_timedelta(rng.integers(0, 700 * 86_400 * 10**3, 200), "ms")).strftime(layout)
            for name, layout in layouts.items()
        }
    )
    widths = table.iloc[0].str.len()
    table[list("abcd")] = table[list("abcd")].map(int)
    metadata = declare(**{name: {"sdtype": "datetime", "datetime_format": each} for name, each in layouts.items()})
    rows = fitted(table, metadata).sample(200)["t"]
    assert rows.dtypes.equals(table.dtypes)
    for name, layout in layouts.items():
        texts = rows[name].astype(str)
        assert set(texts.str.len()) == {widths[name]}
        assert pd.to_datetime(texts, format=layout).between(first, last).all()
        assert texts.nunique() > 50


@pytest.fixture(scope="module")
def equal_columns():
    table = pd.DataFrame({"a": range(100), "b": range(100), "c": range(100)})
    return fitted(table, declare(a="numerical", b="numerical", c="numerical"), epochs=3)


@pytest.mark.parametrize(("cells", "cause"), [({"a": 28, "b": 37, "c": 93}, "equals"), ({"a": 5000}, "'a' runs from")])
def test_impossible_conditions_are_refused_but_known_rows_are_kept(equal_columns, cells, cause):
    with pytest.raises(ValueError, match=f"Unable to sample any rows for the given conditions.*{cause}"):
        equal_columns.sample_from_conditions([Condition(cells)])
    assert equal_columns.sample_remaining_columns(pd.DataFrame([cells]))["t"].loc[0, list(cells)].to_dict() == cells


def test_a_real_value_beyond_the_top_coded_range_is_a_valid_condition(equal_columns):
    assert equal_columns.model.table.field("a").high < 99
    assert equal_columns.sample_from_conditions([Condition({"a": 99}, 2)])["t"]["a"].tolist() == [99, 99]


def test_losses_have_a_row_for_each_epoch(equal_columns):
    assert equal_columns.get_loss_values()["Epoch"].tolist() == [0, 1, 2]


def test_constraints_are_listed_as_they_were_added():
    synthesizer = RCCGANSynthesizer(declare(a="numerical", b="numerical", c="categorical", d="categorical"))
    synthesizer.add_constraints([Inequality("a", "b")])
    synthesizer.add_constraints([FixedCombinations(["c", "d"]), Inequality("a", "b", True)])
    for each in (synthesizer, pickle.loads(pickle.dumps(synthesizer))):
        assert list(map(type, each.get_constraints())) == [Inequality, FixedCombinations, Inequality]


def test_empty_metadata_is_refused_only_by_the_fit(hiring):
    synthesizer = RCCGANSynthesizer(Metadata(), protected="sex")
    parameters = synthesizer.get_parameters()
    assert parameters["epochs"] is None
    assert RCCGANSynthesizer(Metadata(), **parameters).get_parameters() == parameters
    with pytest.raises(InvalidMetadataError, match="metadata is empty"):
        synthesizer.fit({"t": hiring})


def test_the_import_fails_if_sdv_stops_calling_a_hook(monkeypatch):
    monkeypatch.setattr(base.BaseSynthesizer, "preprocess", lambda self, data: self._preprocess(data))
    monkeypatch.delitem(sys.modules, "synthcity_fairvq.sdv")
    with pytest.raises(ImportError, match="no longer uses _preprocess_helper,"):
        importlib.import_module("synthcity_fairvq.sdv")


def test_every_private_name_of_sdvs_that_we_set_is_checked():
    classes = (suppression.SuppressingSynthesizer, private.PrivateSynthesizer, synthesizers.SingleTableSynthesizer)
    ours = {name for cls in classes for name in vars(cls)}
    for module in (suppression, private, synthesizers):
        nodes = ast.walk(ast.parse(inspect.getsource(module)))
        ours |= {node.attr for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)}
    theirs = {node.attr for node in ast.walk(ast.parse(inspect.getsource(base))) if isinstance(node, ast.Attribute)}
    assert {name for name in ours & theirs if name[0] == "_" and name[1] != "_"} == set(HOOKS) - {
        "preprocess",
        "validate",
    }


def test_the_facts_of_a_second_kind_of_person_are_hidden_though_sdv_makes_up_their_key():
    rng = np.random.default_rng(0)
    driver, pay = rng.integers(20, size=400), rng.normal(40_000, 6000, 20).round(2)
    table = pd.DataFrame({"sex": rng.choice(["F", "M"], 400), "driver_id": driver, "pay": pay[driver]})
    table.insert(0, "customer_id", np.arange(400) // 2)
    table["sex"] = table["sex"].to_numpy()[table["customer_id"]]
    made = {"sdtype": "id", "regex_format": r"\d{6}"}
    synthesizer = fitted(table, declare(customer_id=made, sex="categorical", driver_id=made, pay="numerical"))
    rows = synthesizer.sample(300)["t"]
    assert list(rows) == list(table)
    assert not rows["pay"].isin(pay).any()


def test_a_real_outlier_is_a_valid_condition():
    table = pd.DataFrame({"claim": [987_654, *range(100, 150), *range(100, 150)], "kind": ["a", *"ab" * 50]})
    synthesizer = fitted(table, Metadata.detect_from_dataframes({"t": table}))
    assert synthesizer.sample_from_conditions([Condition({"claim": 987_654})])["t"]["claim"].tolist() == [987_654]
    with pytest.raises(ValueError, match="'claim' runs from"):
        synthesizer.sample_from_conditions([Condition({"claim": 5_000_000})])
