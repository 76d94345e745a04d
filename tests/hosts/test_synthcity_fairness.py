"""When fairness is on in Synthcity, and the metrics that measure it."""

import numpy as np
import pandas as pd
import pytest
from synthcity.benchmark import Benchmarks
from synthcity.metrics import Metrics
from synthcity.plugins.core.dataloader import GenericDataLoader

from synthcity_fairvq.synthcity import (
    DemographicParityRatio,
    EqualizedOddsRatio,
    FairDiffuseVQVAEPlugin,
    FairnessDataLoader,
    RCCGANPlugin,
)

FAIRNESS = {"fairness": ["demographic_parity_ratio", "equalized_odds_ratio"]}


def test_a_fairness_column_gives_parity_which_generate_can_switch_off(hiring, gap, caplog):
    plugin = FairDiffuseVQVAEPlugin(n_iter=20).fit(GenericDataLoader(hiring, fairness_column="sex"))
    assert "Fairness is on" in caplog.text
    assert "'hired' is the last column" in caplog.text
    fair, plain = (plugin.generate(4000, random_state=0, fairness=each).dataframe() for each in (None, "none"))
    assert gap(plain) > 0.2
    assert abs(gap(fair)) < 0.1
    assert fair.drop(columns="hired").equals(plain.drop(columns="hired"))
    assert plugin.generate(4000, random_state=0, strength=0).dataframe().equals(plain)
    assert (plugin.generate(1000, group_shares="uniform")["sex"] == "F").sum() == 500


def test_a_script_that_only_sets_sensitive_features_keeps_its_rates(hiring, gap, caplog):
    table = hiring[["sex", "hired"]]
    plugin = FairDiffuseVQVAEPlugin(n_iter=20).fit(GenericDataLoader(table, sensitive_features=["sex"]))
    assert "Fairness is off" in caplog.text
    assert plugin.model.outcome == "hired"
    assert gap(plugin.generate(5000).dataframe()) == pytest.approx(gap(table), abs=0.06)


@pytest.mark.parametrize(
    ("options", "roles", "protected", "fair"),
    [
        ({}, {"fairness_column": "sex"}, ("sex",), False),
        ({"fairness": "none"}, {"sensitive_features": ["sex"]}, (), False),
        ({"fairness": "demographic_parity"}, {"sensitive_features": ["sex"]}, ("sex",), True),
        ({"protected": "region"}, {"fairness_column": "sex"}, ("region",), False),
    ],
)
def test_which_columns_are_protected(hiring, options, roles, protected, fair):
    plugin = RCCGANPlugin(n_iter=1, **options).fit(GenericDataLoader(hiring[["sex", "region", "hired"]], **roles))
    assert (plugin.model.protected, plugin.model.is_fair) == (protected, fair)


def test_fairness_without_groups_or_an_outcome_is_refused(hiring, planted):
    with pytest.raises(ValueError, match="fairness_column"):
        RCCGANPlugin(fairness="demographic_parity").fit(hiring)
    with pytest.raises(ValueError, match="'email', holds identifiers or free text"):
        FairDiffuseVQVAEPlugin(protected="site").fit(planted)


def test_generate_says_how_to_name_groups_in_synthcity(hiring):
    plugin = RCCGANPlugin(n_iter=1).fit(GenericDataLoader(hiring[["sex", "hired"]], sensitive_features=["sex"]))
    with pytest.raises(ValueError, match="fairness_column"):
        plugin.generate(10, fairness="demographic_parity")


def test_an_encoded_target_as_cond_does_not_rule_fairness_out(hiring, gap):
    loader = GenericDataLoader(hiring[["sex", "skill", "hired"]], fairness_column="sex")
    plugin = FairDiffuseVQVAEPlugin(n_iter=10).fit(loader, cond=np.eye(2)[hiring["hired"]])
    assert abs(gap(plugin.generate(4000).dataframe())) < 0.1 < gap(hiring)
    assert plugin.generate(cond=np.eye(2)[[1, 0] * 20])["hired"].tolist() == [1, 0] * 20


@pytest.fixture(scope="module")
def rule():
    """Decisions follow exactly from these columns: 3 of 4 men are hired, and 1 of 4 women."""
    table = pd.DataFrame({"sex": ["M", "F"] * 200, "skill": np.repeat([1, 2, 3, 4], 100)})
    return table.assign(hired=np.where(table["skill"] > table["sex"].map({"M": 1, "F": 3}), "yes", "no"))


def test_metrics_against_known_ratios(rule):
    real = GenericDataLoader(rule, fairness_column="sex")
    scores = Metrics.evaluate(real, rule, metrics=FAIRNESS)["mean"]
    assert scores["fairness.demographic_parity_ratio.syn"] == pytest.approx(1 / 3)
    assert scores["fairness.demographic_parity_ratio.syn_blind"] == 1
    assert scores["fairness.equalized_odds_ratio.syn"] == 1

    alike = real.decorate(rule.assign(hired=np.where(rule["skill"] > 2, "yes", "no")))
    assert DemographicParityRatio().evaluate_default(real, alike) == 1
    assert EqualizedOddsRatio().evaluate_default(real, alike) == 0  # only women are ever hired wrongly


def refusals(good, bad):
    """1 of 10 men is refused and 3 of 10 women: a ratio of 1/3 in refusals, and of 7/9 in approvals."""
    table = pd.DataFrame({"sex": ["M", "F"] * 200, "skill": np.arange(400) // 2 % 10})
    return table.assign(loan=np.where(table["skill"] < table["sex"].map({"M": 1, "F": 3}), bad, good))


PARITY = {"fairness": ["demographic_parity_ratio"]}
AWARE = "fairness.demographic_parity_ratio.syn"


@pytest.mark.parametrize(("good", "bad"), [("no", "yes"), ("granted", "denied"), (0, 1), (2, 1), (True, False)])
def test_metrics_give_the_worse_ratio_unless_they_are_told_the_label(good, bad, caplog):
    table = refusals(good, bad)
    told = FairnessDataLoader(table, fairness_column="sex", favorable=good)
    assert Metrics.evaluate(told, table, metrics=PARITY)["mean"][AWARE] == pytest.approx(7 / 9)
    assert DemographicParityRatio().evaluate_default(told, told) == pytest.approx(7 / 9)
    assert not caplog.messages
    plain = GenericDataLoader(table, fairness_column="sex")
    assert Metrics.evaluate(plain, table, metrics=PARITY)["mean"][AWARE] == pytest.approx(1 / 3)
    assert "syn is for the class that 20% of real rows hold" in caplog.text


def test_benchmarks_carry_the_label_past_their_caches(tmp_path):
    table = refusals("granted", "denied")
    for favorable in ("granted", "denied"):
        loader = FairnessDataLoader(table, fairness_column="sex", favorable=favorable)
        tests = [("copy", "dummy_sampler", {})]
        scores = Benchmarks.evaluate(tests, loader, metrics=PARITY, repeats=1, workspace=tmp_path)["copy"]
        held = loader.test().dataframe()
        rates = held["loan"].eq(favorable).groupby(held["sex"]).mean()
        assert scores["mean"][AWARE] == pytest.approx(rates.min() / rates.max())


def test_a_loader_checks_its_label_and_gives_it_to_a_plugin():
    table = refusals("granted", "denied")[["sex", "loan"]]
    with pytest.raises(ValueError, match="Did you mean 'granted'"):
        FairnessDataLoader(table, favorable="Granted")
    loader = FairnessDataLoader(table, fairness_column="sex", favorable="granted").train()
    assert RCCGANPlugin(n_iter=1).fit(loader).model.favorable == "granted"


def test_metrics_add_nothing_where_they_do_not_apply(rule, caplog):
    chosen = {**FAIRNESS, "sanity": ["data_mismatch"]}
    assert list(Metrics.evaluate(rule, rule, metrics=chosen).index) == ["sanity.data_mismatch.score"]
    real = GenericDataLoader(rule, fairness_column="sex")
    assert len(Metrics.evaluate(real, real, metrics=chosen, task_type="regression")) == 1
    assert not caplog.messages


def test_groups_that_cannot_be_measured_are_not_scored_as_fair(rule, caplog):
    real = GenericDataLoader(rule.assign(sex=["F"] * 3 + ["M"] * 397), fairness_column="sex")
    assert np.isnan(DemographicParityRatio().evaluate_default(real, real))
    assert "two large enough groups" in caplog.text


@pytest.mark.parametrize(("name", "strict"), [("fair_diffuse_vqvae", True), ("rccgan", False)])
def test_benchmarks_with_augmentation_privacy_and_fairness(hiring, name, strict):
    loader = GenericDataLoader(
        hiring[["sex", "skill", "hired"]].head(500), fairness_column="sex", sensitive_features=["sex"]
    )
    scores = Benchmarks.evaluate(
        [("ours", name, {"n_iter": 2, "fairness": "none"})],
        loader,
        metrics={**FAIRNESS, "performance": ["linear_model_augmentation"], "privacy": ["k-map"]},
        repeats=1,
        strict_augmentation=strict,
    )["ours"]
    assert {key.split(".")[1] for key in scores.index} == {
        *FAIRNESS["fairness"],
        "linear_model_augmentation",
        "k-map",
    }
    assert not scores["errors"].any()


def test_rows_with_a_blank_target_do_not_count_as_refused(hiring):
    table = hiring[["sex", "skill"]].assign(hired=np.where(hiring["skill"] > 0, "yes", "no"))
    table["hired"] = table["hired"].mask((table["sex"] == "F") & (np.arange(len(table)) % 4 > 0))
    loader = FairnessDataLoader(table, fairness_column="sex", favorable="yes")
    scores = Metrics.evaluate(loader, loader, metrics={"fairness": ["demographic_parity_ratio"]})
    assert scores["mean"].min() > 0.8


def test_the_cache_tells_apart_what_was_made_fair(hiring):
    asked = [("sex", 1), ("sex", 1), ("sex", 0), ("region", 1)]
    keys = [FairnessDataLoader(hiring, fairness_column=group, favorable=good).hash() for group, good in asked]
    assert keys[0] == keys[1]
    assert len(set(keys)) == 3
