import os
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
cluster = pytest.importorskip("dask.distributed")

from synthcity_fairvq import FairDiffuseVQVAE, distributed, load  # noqa: E402
from synthcity_fairvq.pipeline import sample as batches  # noqa: E402

N, SMALL = 60_000, 60
BATCH = 50


@pytest.fixture(scope="module")
def real():
    """A group of 0.1%, all in the last partition; and a label that 3,000 rows, but only three people, hold."""
    rng = np.random.default_rng(0)
    group = np.repeat(["a", "b", "small"], [45_000 - SMALL, 15_000, SMALL])
    table = pd.DataFrame({"person_id": np.arange(N), "group": group, "x": rng.normal(size=N).round(2)})
    table["job"] = rng.choice(["cook", "vet"], N)
    table["kids"] = pd.Series(rng.integers(3, size=N), dtype="Int64").mask(table.index < 500)
    table.loc[:2999, ["person_id", "job"]] = pd.DataFrame({"person_id": np.arange(3000) % 3, "job": "astronaut"})
    return table


@pytest.fixture(scope="module")
def folder(real, tmp_path_factory):
    folder = tmp_path_factory.mktemp("real")
    table = pa.Table.from_pandas(real).replace_schema_metadata()  # as tools other than pandas write it
    pq.write_to_dataset(table, folder, partition_cols=["group"], row_group_size=10_000, use_threads=False)
    return folder


def fitted(data, epochs=1, **arguments):
    """The model, and the rows that it was handed."""
    model, seen = FairDiffuseVQVAE(random_state=0, epochs=epochs, verbose=False, fairness="none"), []
    with pytest.MonkeyPatch.context() as patch:
        fit = FairDiffuseVQVAE._fit
        patch.setattr(FairDiffuseVQVAE, "_fit", lambda self, rows, *rest: seen.append(rows) or fit(self, rows, *rest))
        distributed.fit(model, data, max_rows=3000, entity="person_id", **arguments)
    return model, seen[0]


@pytest.fixture(scope="module")
def from_folder(folder):
    return fitted(folder, epochs=20, protected="group")


@pytest.fixture(scope="module")
def model(from_folder):
    return from_folder[0]


def test_a_small_group_is_kept_but_keeps_its_real_share(from_folder, tmp_path):
    model, rows = from_folder
    assert len(rows) == pytest.approx(3000, rel=0.1)
    assert rows["group"].eq("small").sum() == SMALL
    model.save(tmp_path / "model.fairvq")
    groups = load(tmp_path / "model.fairvq").fitted.groups
    assert groups.shares("real") == pytest.approx([0.749, 0.25, 0.001])
    assert model.sample(4000, random_state=0)["group"].eq("small").mean() < 0.005  # it is 0.02 of the rows fitted


def test_keys_avoid_the_rows_that_were_not_drawn(real):
    """The greatest keys are all in rows that a sample of 3,000 leaves out."""
    keys = np.r_[np.arange(N - 20), N + 500 * np.arange(20) + 300]
    model, rows = fitted(dd.from_pandas(real.assign(person_id=keys), npartitions=3))
    assert rows["person_id"].max() < keys.max()
    assert not model.sample(12_000)["person_id"].isin(keys).any()


def test_min_count_still_counts_people(from_folder):
    model, rows = from_folder
    assert rows["job"].eq("astronaut").sum() > 100
    assert model.table.domains()["job"].labels == ("cook", "vet")
    assert rows["kids"].dtype == "Int64"


def test_a_dask_frame_keeps_its_small_bins_and_its_categories(real):
    frame = dd.from_pandas(real, npartitions=5).astype({"group": "category"})
    model, rows = fitted(frame, protected="x", bins={"x": [3.2]})
    assert rows["x"].ge(3.2).sum() == real["x"].ge(3.2).sum()
    assert model.fitted.groups.shares("real")[1] == pytest.approx(real["x"].ge(3.2).mean())
    assert rows["group"].dtype == "category"


def test_bad_sources_are_named(folder, tmp_path):
    with pytest.raises(ValueError, match="no column named 'sex'"):
        fitted(folder, protected="sex")
    with pytest.raises(ValueError, match="no rows"):
        fitted(tmp_path)
    with pytest.raises(TypeError, match="Dask DataFrame"):
        fitted(pd.DataFrame())


def test_a_lazy_sample_is_the_plain_one(model, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", BATCH)
    lazy = distributed.sample(model, 120, random_state=1)
    assert lazy.npartitions == 3
    pd.testing.assert_frame_equal(lazy.compute(), model.sample(120, random_state=1))


def test_a_failed_run_leaves_no_folder_and_an_old_one_is_kept(model, folder, tmp_path, monkeypatch):
    with pytest.raises(FileExistsError):
        distributed.to_parquet(model, 10, folder)
    draw = batches.Batches.__getitem__
    monkeypatch.setattr(batches, "MOST_ROWS", BATCH)
    monkeypatch.setattr(batches.Batches, "__getitem__", lambda self, index: 1 / 0 if index == 2 else draw(self, index))
    with pytest.raises(ZeroDivisionError):
        distributed.to_parquet(model, 4 * BATCH, tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_rows_do_not_depend_on_the_workers_even_if_one_is_lost(model, tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", BATCH)
    expected = model.sample(8 * BATCH, random_state=2)
    doomed = int(expected["person_id"][3 * BATCH])

    def prepare(size=BATCH, marker=tmp_path / "lost"):
        """Small batches; and the first worker to write batch 3 dies before it can say so."""
        from synthcity_fairvq.pipeline import sample as batches

        batches.MOST_ROWS, write = size, pq.write_table

        def write_then_die(table, path):
            write(table, path)
            if table["person_id"][0].as_py() == doomed and not marker.exists():
                marker.touch()
                os._exit(1)

        pq.write_table = write_then_die

    with dask.config.set(scheduler="synchronous"):
        distributed.to_parquet(model, len(expected), tmp_path / "one", random_state=2)
    private = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with cluster.Client(n_workers=2, threads_per_worker=1, local_directory=tmp_path / "dask", **private) as client:
        client.register_worker_callbacks(prepare)
        distributed.to_parquet(model, len(expected), tmp_path / "two", random_state=2)
    assert (tmp_path / "lost").exists()
    assert expected["person_id"].is_unique
    for name in ("two", "one"):
        assert sorted(path.name for path in Path(tmp_path, name).iterdir()) == [
            f"part-{i:05}.parquet" for i in range(8)
        ]
        pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / name), expected)


def test_workers_do_not_inherit_the_device_of_the_calling_process(model, monkeypatch):
    expected = model.sample(20, random_state=1)
    monkeypatch.setitem(model.settings, "device", "cuda:99")
    pd.testing.assert_frame_equal(distributed.sample(model, 20, random_state=1).compute(), expected)


@pytest.mark.both_installs
def test_a_private_fit_reads_every_row_and_does_not_show_that_one_is_missing(tmp_path):
    pq.write_table(pa.table({"count": list(range(7)) * 60, "flag": [True, False] * 210}), tmp_path / "rows.parquet")
    model = FairDiffuseVQVAE(epsilon=30, epochs=1, config={"trees": False}, verbose=False)
    rows = distributed.fit(model, tmp_path, max_rows=50).sample()
    assert len(rows) == pytest.approx(420, abs=30)
    assert rows.dtypes.tolist() == ["Int64", object]
