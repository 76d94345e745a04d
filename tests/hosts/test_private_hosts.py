import pickle

import numpy as np
import pandas as pd
import pytest
from audit import audit
from synthcity.plugins import Plugins
from synthcity.plugins.core.dataloader import GenericDataLoader, SurvivalAnalysisDataLoader

QUICK = {"epsilon": 30, "epochs": 1, "config": {"trees": False}, "verbose": False, "random_state": 0}


@pytest.fixture(autouse=True)
def _no_entropy(monkeypatch):
    """The hosts pickle generators that they have not seeded."""
    seeded = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=None: seeded(0 if seed is None else seed))


def test_a_plugins_pickle_and_schema_tell_nothing_of_one_row(planted, leaks):
    def release(rows):
        plugin = Plugins().get("rccgan", domain={"site": ["east", "west"]}, **QUICK)
        plugin.fit(GenericDataLoader(rows, target_column="site"))
        return plugin.save(), plugin.generate().dataframe().to_csv(), plugin.data_info["len"], plugin.privacy

    pickled, _, n_rows, ledger = audit(release, planted[1:], planted)
    assert not leaks(pickled)
    assert n_rows == ledger.n_rows


def test_survival_horizons_come_from_the_private_range(planted):
    table = planted[["pay", "job"]].assign(event=(planted.site == "east").astype(int))
    plugin = Plugins().get("rccgan", **QUICK)
    plugin.fit(SurvivalAnalysisDataLoader(table, time_to_event_column="pay", target_column="event"))
    assert max(plugin.data_info["time_horizons"]) < 100_000


def test_a_plugin_refuses_a_cond_that_it_would_have_to_match_against_real_rows(planted):
    with pytest.raises(ValueError, match="cond must be the name of a column"):
        Plugins().get("rccgan", **QUICK).fit(planted, cond=planted.job.to_numpy())


@pytest.fixture
def sdv_parts(planted):
    metadata = pytest.importorskip("sdv.metadata").Metadata.detect_from_dataframes({"t": planted})
    from synthcity_fairvq.sdv import RCCGANSynthesizer

    return RCCGANSynthesizer, metadata


def test_an_sdv_pickle_tells_nothing_of_one_row(sdv_parts, planted, leaks, monkeypatch, caplog):
    from sdv.cag import Inequality

    synthesizer, metadata = sdv_parts
    caplog.set_level("INFO", "SingleTableSynthesizer")
    monkeypatch.setattr("sdv.single_table.base.generate_synthesizer_id", lambda _: "the same")

    def release(rows):
        model = synthesizer(metadata, entity="email", **QUICK)
        model.add_constraints([Inequality(low_column_name="start", high_column_name="end")])
        model.auto_assign_transformers({"t": rows})
        model.fit({"t": rows})
        return pickle.dumps(model), model.privacy

    pickled, ledger = audit(release, planted[1:], planted)
    assert not leaks(pickled)
    assert b"decimal_places" not in pickled
    assert "NUMBER OF ROWS" not in caplog.text
    assert ledger.entity == "email"
    rows = pickle.loads(pickled).sample(200, "t")["t"]
    assert list(rows) == list(planted)
    assert (rows.start <= rows.end).all()


def test_sdv_cannot_be_made_to_fit_real_rows_under_a_ledger(sdv_parts, planted):
    from sdv.cag import FixedCombinations

    synthesizer, metadata = sdv_parts
    model = synthesizer(metadata, **QUICK)
    processed = model.preprocess({"t": planted})["t"]
    with pytest.raises(ValueError, match="only the rows that preprocess has just returned"):
        model.fit_processed_data({"t": pd.concat([processed, planted[list(processed)]])})
    model.add_constraints([FixedCombinations(column_names=["job", "site"])])
    with pytest.raises(ValueError, match="lists the real combinations"):
        model.fit({"t": planted})
