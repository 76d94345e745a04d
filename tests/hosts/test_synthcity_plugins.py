"""What Synthcity's own tests ask of ctgan and ddpm, and what its base class gets wrong."""

import inspect
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from synthcity.metrics.eval import PerformanceEvaluatorXGB
from synthcity.plugins import Plugin
from synthcity.plugins.core.constraints import Constraints
from synthcity.plugins.core.dataloader import GenericDataLoader, SurvivalAnalysisDataLoader, TimeSeriesDataLoader
from synthcity.plugins.generic.plugin_ctgan import CTGANPlugin
from synthcity.plugins.generic.plugin_ddpm import TabDDPMPlugin
from synthcity.utils import serialization
from synthcity.utils.optuna_sample import suggest_all

from synthcity_fairvq import load
from synthcity_fairvq.synthcity import FairDiffuseVQVAEPlugin, RCCGANPlugin

PLUGINS = [FairDiffuseVQVAEPlugin, RCCGANPlugin]
both = pytest.mark.parametrize("cls", PLUGINS)


@pytest.fixture(scope="module")
def iris():
    return load_iris(as_frame=True).frame


@pytest.fixture(scope="module", params=PLUGINS)
def flowers(request, iris):
    return request.param(n_iter=150, compress_dataset=True).fit(GenericDataLoader(iris), cond=iris["target"])


@pytest.fixture(scope="module")
def typed():
    rng, n = np.random.default_rng(0), 200
    days = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 700, n), "D")
    sizes = pd.CategoricalDtype(["small", "medium", "large"], ordered=True)
    return pd.DataFrame(
        {
            "text": rng.choice(["a", "b", "c"], n),
            "string": pd.array(rng.choice(["x", "y", None], n), "string"),
            "mixed": rng.choice(np.array([1, "two"], dtype=object), n),
            "size": pd.Series(rng.choice(sizes.categories[:3], n), dtype=sizes),
            "flag": rng.random(n) < 0.5,
            "maybe": pd.array(rng.choice([True, False, None], n), "boolean"),
            "code": rng.choice([10, 20, 70], n).astype("int8"),
            "count": pd.Series(rng.integers(0, 90, n), dtype="Int64").mask(rng.random(n) < 0.2),
            "day": days.as_unit("s"),
            "moment": days.tz_localize("Europe/Paris"),
            "wait": pd.to_timedelta(rng.integers(1, 500, n), "min"),
            "blank": np.nan,
            7: rng.normal(size=n).astype("float32"),
        }
    )


@pytest.fixture(scope="module")
def typed_plugin(typed):
    return FairDiffuseVQVAEPlugin(n_iter=2).fit(typed)


def test_a_fresh_process_finds_the_plugins_and_metrics_without_loading_the_generators():
    script = """
import sys
from synthcity.metrics import Metrics
from synthcity.plugins.generic import GenericPlugins
plugins = GenericPlugins()
assert {"fair_diffuse_vqvae", "rccgan"} <= set(plugins.list())
assert Metrics.list()["fairness"] == ["demographic_parity_ratio", "equalized_odds_ratio"]
assert "synthcity_fairvq.synthesizer" not in sys.modules
print(plugins.reload().get("rccgan").fqdn())
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=False)
    assert result.stdout.strip().endswith("generic.rccgan"), result.stderr


@both
def test_every_argument_of_ctgan_and_ddpm_is_accepted(cls, caplog):
    for replaced in (CTGANPlugin, TabDDPMPlugin, Plugin):
        parameters = inspect.signature(replaced.__init__).parameters
        cls(**{name: each.default for name, each in parameters.items() if each.default is not each.empty})
    assert len(caplog.messages) == 3
    assert "generator_nonlin" in caplog.messages[0]
    assert "num_timesteps" in caplog.messages[1]
    assert "batch_size" not in caplog.text


def test_arguments_with_a_counterpart_take_effect(iris):
    plugin = RCCGANPlugin(n_iter=3, batch_size=50, lr=0.004).fit(iris)
    assert plugin.loss_history.index[-1] == 3 * 150 / 50
    assert plugin.model.settings["lr"] == 0.004


def test_a_misspelt_or_doubled_argument_is_an_error():
    with pytest.raises(TypeError, match="Did you mean 'n_iter'"):
        RCCGANPlugin(n_iters=5)
    with pytest.raises(TypeError, match="n_iter and epochs"):
        RCCGANPlugin(n_iter=5, epochs=5)


@both
def test_sampled_hyperparameters_make_a_plugin(cls):
    assert cls.hyperparameter_space()[0].name == "n_iter"
    drawn = [cls.sample_hyperparameters() for _ in range(10)]
    study = optuna.create_study()
    drawn += [cls.sample_hyperparameters_optuna(study.ask()), suggest_all(study.ask(), cls.hyperparameter_space())]
    for arguments in drawn:
        assert cls(**arguments).model.settings["epochs"] == arguments["n_iter"]


def test_counts_columns_and_schema(flowers, iris):
    for count, expected in ((None, 150), (1, 1), (442.0, 442), (501, 501)):
        rows = flowers.generate(count)
        assert rows.shape == (expected, 5)
        assert rows.columns == list(iris.columns)
        assert flowers.schema_includes(rows)
        assert rows.satisfies(flowers.schema().as_constraints())
    assert not flowers.schema_includes(rows.dataframe().assign(target=3))


def test_a_seed_repeats_rows_and_no_seed_varies_them(flowers):
    first, second, third, fourth = (flowers.generate(20, random_state=seed).dataframe() for seed in (0, 0, None, None))
    assert first.equals(second)
    assert not third.equals(fourth)


def test_a_model_trained_on_the_rows_classifies_real_flowers(flowers, iris):
    evaluator = PerformanceEvaluatorXGB(n_folds=2)
    assert evaluator.evaluate(GenericDataLoader(iris), flowers.generate())["syn_id"] > 0.8


@pytest.mark.parametrize(
    "cond",
    [
        np.zeros(40),
        np.zeros((40, 1)),
        [0] * 40,
        pd.Series([0] * 40, index=range(5, 45)),
        pd.DataFrame({"target": [0] * 40}),
    ],
    ids=["floats", "column", "list", "series", "frame"],
)
def test_cond_in_every_form(flowers, cond):
    assert flowers.generate(40, cond=cond)["target"].tolist() == [0] * 40


def test_the_other_columns_follow_cond(flowers):
    """The real petals of the first and last species are 1.5 and 5.6 cm long."""
    rows = flowers.generate(400, cond=[0, 2] * 200, random_state=0).dataframe()
    lengths = rows.groupby("target")["petal length (cm)"].mean()
    assert lengths[2] - lengths[0] > 1.5


def test_cond_may_differ_by_row_and_name_any_column(typed_plugin):
    texts = pd.Series(list("abcabc"), name="text")
    assert typed_plugin.generate(cond=texts)["text"].tolist() == list("abcabc")
    with pytest.raises(ValueError, match="cond has 6 rows, but count is 4"):
        typed_plugin.generate(4, cond=texts)
    with pytest.raises(ValueError, match="cond must be named after columns"):
        typed_plugin.generate(6, cond=list("abcabc"))


def test_cond_that_is_no_column_steers_the_rows_and_stays_out_of_them(iris):
    plugin = RCCGANPlugin(n_iter=2).fit(iris, cond=np.eye(3)[iris["target"]])
    rows = plugin.generate(cond=np.eye(3)[[2, 0, 1, 1]]).dataframe()
    assert list(rows.columns) == list(iris.columns)
    assert rows["target"].tolist() == [2, 0, 1, 1]


@pytest.mark.parametrize(("options", "cond"), [({"is_classification": True}, None), ({}, "target")])
def test_cond_as_ddpm_takes_it(iris, options, cond):
    plugin = RCCGANPlugin(n_iter=1, **options).fit(iris, cond=cond)
    assert plugin.generate(3, cond=np.array([2, 1, 0]))["target"].tolist() == [2, 1, 0]


def test_types_come_back_unchanged(typed_plugin, typed):
    rows = typed_plugin.generate(300)
    assert rows.dataframe().dtypes.to_dict() == typed.rename(columns=str).dtypes.to_dict()
    assert typed.columns[-1] == 7
    assert typed_plugin.schema().features() == rows.columns
    assert typed_plugin.schema_includes(rows)
    assert not typed_plugin.schema_includes(rows.dataframe().assign(string="z"))


@pytest.mark.parametrize(
    "rule",
    [
        ("text", "==", "b"),
        ("text", "in", ["a", "c"]),
        ("text", "gt", "a"),
        ("string", "eq", "x"),
        ("size", ">=", "medium"),
        ("flag", "==", True),
        ("code", "eq", 20),
        ("code", "ge", 20),
        ("code", "in", [10, 70]),
        ("count", "lt", 30),
        ("code", "dtype", "int"),
        ("day", ">", pd.Timestamp("2022-06-01")),
        ("day", "le", "2021-06-01"),
        ("moment", "<", pd.Timestamp("2021-06-01", tz="UTC")),
        ("wait", "<=", pd.Timedelta("2h")),
        ("7", ">", 0.5),
    ],
    ids=str,
)
def test_constraints_hold_at_the_exact_count(typed_plugin, rule):
    rows = typed_plugin.generate(60, Constraints(rules=[rule]))
    assert len(rows) == rows[rule[0]].count() == 60
    assert rows.satisfies(Constraints(rules=[rule]))


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (("txet", "==", "a"), "Did you mean 'text'"),
        (("text", "==", "B"), "Did you mean 'b'"),
        (("code", "dtype", "float"), "type is int8"),
    ],
)
def test_a_rule_that_cannot_be_met_names_its_cause(typed_plugin, rule, message):
    with pytest.raises(ValueError, match=message):
        typed_plugin.generate(5, Constraints(rules=[rule]))


def test_every_saved_form_gives_the_same_rows(flowers):
    expected = flowers.generate(10, random_state=3).dataframe()
    for loaded in (Plugin.load(flowers.save()), serialization.load(serialization.save(flowers))):
        assert vars(loaded).keys() == vars(flowers).keys()
        assert loaded.generate(10, random_state=3).dataframe().equals(expected)
    flowers.model.save("flowers.fairvq")
    assert load("flowers.fairvq").sample(10, random_state=3).equals(expected)
    unfitted = Plugin.load(type(flowers)(n_iter=7).save())
    assert unfitted.model.settings["epochs"] == 7


@both
def test_nothing_saved_holds_a_row_or_a_withheld_value(cls, planted, leaks, tmp_path):
    """The last column, which Synthcity takes for the target, holds e-mail addresses."""
    assert leaks(serialization.save(planted)) == {"label", "e-mail", "pay", "day", "rows"}
    plugin = cls(n_iter=2, compress_dataset=True).fit(planted, cond=planted["site"])
    rows = plugin.generate(1000)
    for saved in (plugin.save(), serialization.save(plugin), serialization.save(rows)):
        assert leaks(saved) == set()
    assert plugin.model.outcome is None
    assert plugin.schema_includes(rows)
    assert planted["pay"].nlargest(6).iloc[-1] < plugin.schema()["pay"].max() < planted["pay"].nlargest(2).iloc[-1]
    assert plugin.schema()["pay"].max() not in set(planted["pay"])
    assert not list(tmp_path.iterdir())


def test_survival_curves_are_kept_for_each_group():
    from lifelines import KaplanMeierFitter

    rng, n = np.random.default_rng(0), 1000
    treated = rng.random(n) < 0.5
    event, censoring = rng.exponential(np.where(treated, 30, 10)), rng.exponential(50, n)
    table = pd.DataFrame({"treated": treated, "months": np.fmin(event, censoring), "died": (event < censoring) * 1})
    loader = SurvivalAnalysisDataLoader(table, "months", "died", fairness_column="treated")
    plugin = FairDiffuseVQVAEPlugin().fit(loader)
    rows = plugin.generate(4000)

    def curves(frame):
        fits = (KaplanMeierFitter().fit(part["months"], part["died"]) for _, part in frame.groupby("treated"))
        return np.array([fit.predict([5, 10, 20, 40]) for fit in fits])

    assert np.abs(curves(rows.dataframe()) - curves(table)).max() < 0.1
    assert isinstance(rows, SurvivalAnalysisDataLoader)
    shortest, longest = plugin.model.table.domains()["months"].bounds
    assert np.sort(table["months"])[-6] < longest < np.sort(table["months"])[-5]
    assert rows.time_horizons[1] == pytest.approx((shortest + longest) / 2)
    with pytest.raises(ValueError, match="censorings"):
        plugin.generate(5, fairness="demographic_parity")
    with pytest.raises(ValueError, match="censorings"):
        RCCGANPlugin(fairness="equalized_odds").fit(loader)


def test_plot_and_histories(flowers, iris):
    plt.switch_backend("agg")
    flowers.plot(plt, GenericDataLoader(iris), plots=["marginal"])
    assert len(plt.gcf().axes) == 5
    assert flowers.loss_history.plot().get_xlabel() == "step"
    assert len(flowers.validation_history) == len(flowers.loss_history)
    plt.close("all")
    with pytest.raises(AttributeError):
        flowers.model = None


def test_mistakes_name_their_cause(iris):
    plugin = RCCGANPlugin()
    series = TimeSeriesDataLoader([iris.iloc[:3], iris.iloc[3:6]], [[0, 1, 2]] * 2)
    with pytest.raises(TypeError, match="TimeSeriesDataLoader is not supported"):
        plugin.fit(series)
    with pytest.raises(ValueError, match="empty"):
        plugin.fit(pd.DataFrame())
    with pytest.raises(ValueError, match=r"target_column.*Did you mean 'target'"):
        plugin.fit(GenericDataLoader(iris, target_column="tagret"))
    with pytest.raises(ValueError, match="cond must have a row for each"):
        plugin.fit(iris, cond=[1, 2])
    with pytest.raises(RuntimeError, match="Fit the generator first"):
        plugin.generate(5)
