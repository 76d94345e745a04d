"""People are planted in tables of varied shape, and then searched for in all that leaves a fit."""

import pickle
import struct

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from synthcity_fairvq import RCCGAN, FairDiffuseVQVAE, evaluate


def plant(seed):
    """A table, and the texts and the amounts that nothing may show. The columns' names give no hint."""
    rng, fake = np.random.default_rng(seed), Faker(["en_US", "de_DE", "fr_FR"][seed % 3])
    fake.seed_instance(seed)
    n = int(rng.integers(60, 400))
    makers = [fake.name, fake.email, fake.phone_number, fake.iban, fake.ipv4, fake.credit_card_number]
    direct = [[make() for _ in range(n)] for make in rng.choice(makers, seed % 4, replace=False)]
    own = [f"condition {fake.unique.lexify('????????')}" for _ in range(8)]
    amounts = rng.lognormal(11, 0.7, n).round(2)
    facts = [
        rng.integers(18, 90, n),
        rng.choice(["F", "M"], n),
        rng.choice([f"district {k}" for k in "abcdefghi"], n),
        np.r_[own, rng.choice(["flu", "cold", "gout"], n - len(own))],
        amounts,
    ]
    people = pd.DataFrame(dict(enumerate([*direct, *facts])))
    rows_each = [np.ones(n, int), np.full(n, 7), rng.geometric(0.2, n), np.r_[90, np.ones(n - 1, int)], np.full(n, 12)]
    table = people.loc[rng.permutation(np.arange(n).repeat(rows_each[seed % 5]))].reset_index(drop=True)
    if seed % 5 != 4:  # which is a plain export of each row many times
        table = table.assign(cost=rng.gamma(2, 50, len(table)).round(2), ward=rng.choice(["a", "b"], len(table)))
    table = table[rng.permutation(table.columns.to_numpy())]
    texts = [*own, *(text for column in direct for text in column)]
    return table.set_axis([f"c{k}" for k in range(table.shape[1])], axis=1), texts, amounts[amounts % 1 > 0]


def found(haystack, texts, amounts):
    packed = [struct.pack(f"{order}d", amount) for amount in amounts for order in "<>"]
    return [needle for needle in (*(str(each).encode() for each in (*texts, *amounts)), *packed) if needle in haystack]


def assert_hidden(kept, rows, texts, amounts):
    """Bins' edges and drawn cents can meet a real amount by chance, so one may: a leak shows dozens."""
    assert found(kept + rows.to_csv().encode(), texts, []) == []
    assert len(found(kept, [], amounts)) <= 1
    assert rows.isin(amounts).to_numpy().sum() <= 2


@pytest.mark.parametrize("seed", range(20))
def test_nobody_is_in_the_rows_the_model_the_notices_or_the_report(seed, tmp_path, caplog):
    table, texts, amounts = plant(seed)
    model = (FairDiffuseVQVAE, RCCGAN)[seed // 2 % 2](random_state=seed, epochs=1, verbose=False).fit(table)
    model.save(tmp_path / "model")
    rows = model.sample(300)
    shown = [caplog.text, *model.table.rules, evaluate(table, rows).to_html() if seed % 4 == 1 else ""]
    assert_hidden((tmp_path / "model").read_bytes() + "".join(shown).encode(), rows, texts, amounts)


@pytest.mark.host
@pytest.mark.parametrize("seed", [1, 7, 13])
def test_nobody_is_in_a_pickled_plugin(seed, tmp_path, monkeypatch):
    from synthcity_fairvq.synthcity import RCCGANPlugin

    monkeypatch.chdir(tmp_path)
    table, texts, amounts = plant(seed)
    plugin = RCCGANPlugin(n_iter=1).fit(table)
    assert_hidden(plugin.save(), plugin.generate(300).dataframe(), texts, amounts)


@pytest.mark.host
@pytest.mark.parametrize("seed", [2, 11, 19])
def test_nobody_is_in_a_pickled_synthesizer(seed):
    metadata = pytest.importorskip("sdv.metadata")
    from synthcity_fairvq.sdv import RCCGANSynthesizer

    table, texts, amounts = plant(seed)
    synthesizer = RCCGANSynthesizer(metadata.Metadata.detect_from_dataframes({"t": table}), epochs=1)
    synthesizer.fit({"t": table})
    assert_hidden(pickle.dumps(synthesizer), synthesizer.sample(300)["t"], texts, amounts)


def test_the_search_finds_what_is_not_suppressed(tmp_path):
    table, texts, amounts = plant(1)
    roles = dict.fromkeys(table.select_dtypes(object), "category")
    RCCGAN(random_state=0, epochs=1, verbose=False).fit(table, entity=False, roles=roles).save(tmp_path / "model")
    assert len(found((tmp_path / "model").read_bytes(), texts, [])) > 50
    assert len(found((tmp_path / "model").read_bytes(), [], amounts)) > 50


def test_complete_knows_a_members_secret_no_better_than_a_coin(generator):
    rng, n = np.random.default_rng(0), 400
    members = pd.DataFrame({f"q{k}": rng.choice(list("abcdef"), n) for k in range(6)}).assign(pay=rng.normal(size=n))
    secret = rng.permutation(["yes", "no"] * (n // 2))
    model = generator(random_state=0, verbose=False).fit(members.assign(secret=secret))
    assert (model.complete(members, draws=15).secret == secret).mean() < 0.55
