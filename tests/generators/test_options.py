"""An option is declared once, is checked when it is given, and reaches every interface."""

import inspect

import pytest

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, evaluate, load
from synthcity_fairvq.cli import main
from synthcity_fairvq.cli.arguments import parser
from synthcity_fairvq.options import FitOptions, ModelOptions, declared


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"sampler": "euler"}, "sampler must be one of 'dpmpp_2m', 'heun', not 'euler'"),
        ({"sampler_steps": 0}, "sampler_steps must be a whole number from 1"),
        ({"sampler_steps": 2.5}, "sampler_steps must be a whole number"),
        ({"lr": float("nan")}, "lr must be a number above 0"),
        ({"gated": "no"}, "gated must be True or False"),
        ({"betas": (0.9,)}, "betas must be 2 values"),
        ({"sigma_min": 9}, "sigma_min must be below sigma_max"),
        ({"smapler": "heun"}, "A key of config"),
    ],
)
def test_a_bad_config_is_refused_at_once(config, message):
    with pytest.raises(ValueError, match=message):
        FairDiffuseVQVAE(config=config)


def test_an_explicit_value_is_not_scaled_to_the_table(loans, tmp_path):
    explicit = {"sampler_steps": 8, "n_tokens": 3, "d_refiner": 160, "memory_penalty": 0.3, "optimizer": "soap"}
    FairDiffuseVQVAE(config=explicit, epochs=1, verbose=False).fit(loans[:200]).save(tmp_path / "model")
    used = load(tmp_path / "model").fit(loans[:200]).fitted.engine.config
    assert {name: getattr(used, name) for name in explicit} == explicit
    assert used.n_codes < FairDiffuseVQVAE().config.n_codes


def test_a_misspelt_option_is_named(rough, loans):
    with pytest.raises(TypeError, match="Did you mean 'min_count'"):
        RCCGAN(mincount=3)
    with pytest.raises(TypeError, match="Did you mean 'protected'"):
        RCCGAN().fit(loans, protect="sex")
    with pytest.raises(TypeError, match="Did you mean 'strength'"):
        rough.sample(1, strenght=0.5)
    with pytest.raises(TypeError, match="Did you mean 'outcome'"):
        evaluate(loans, loans, outcomes="approved")


def test_signatures_show_the_options():
    assert inspect.signature(RCCGAN).parameters["min_count"].default == 5
    assert "entity" in inspect.signature(evaluate).parameters


def test_every_option_has_a_flag(loans, tmp_path):
    assert vars(parser().parse_args(["synthesize", "t.csv"])).keys() >= {*declared(ModelOptions), *declared(FitOptions)}
    loans[:200].to_csv(tmp_path / "t.csv", index=False)
    flags = ["--config", "sampler=heun", "--config", "gated=false", "--config", "n_codes=5", "--epochs", "1", "-q"]
    assert main(["fit", str(tmp_path / "t.csv"), "-o", str(tmp_path / "model"), *flags]) == 0
    used = load(tmp_path / "model").fitted.engine.config
    assert (used.sampler, used.gated, used.n_codes) == ("heun", False, 5)
