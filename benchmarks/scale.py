"""Measure what must hold past the size of memory, on the generated table of `speed.py`.

    python benchmarks/scale.py --source-rows 20000000 --sample-rows 100000 10000000

Fits on a Parquet folder through Dask workers that have less memory than it needs. Then streams samples of each size
to Parquet with `fairvq sample`, and prints their time, peak memory and parity. Linux only.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from contenders import peak_gb, timed
from dask.distributed import Client
from speed import ROLES, make_table

from synthcity_fairvq import FairDiffuseVQVAE, distributed

PART_ROWS = 250_000
# Taken before a Dask cluster writes its workers' thread and allocator limits into this process's environment.
ENVIRONMENT = dict(os.environ)


def fit_from_folder(n_rows: int, worker_memory: str, folder: Path) -> FairDiffuseVQVAE:
    """Every part holds the same rows, which costs as much to read as any others."""
    part, n_parts = make_table(PART_ROWS, 15, 30), max(1, n_rows // PART_ROWS)
    folder.mkdir()
    part.to_parquet(folder / "0.parquet")
    for index in range(1, n_parts):
        (folder / f"{index}.parquet").hardlink_to(folder / "0.parquet")
    print(f"source\t{n_parts * PART_ROWS:,} rows\t{n_parts * part.memory_usage(deep=True).sum() / 2**30:.1f} GB")
    model = FairDiffuseVQVAE(random_state=0, verbose=False)
    with Client(n_workers=2, threads_per_worker=1, memory_limit=worker_memory, dashboard_address=None) as client:
        _, clock = timed(lambda: distributed.fit(model, folder, **ROLES))
        workers = max(client.run(peak_gb).values())
    print(f"fit\t{clock['seconds']:.0f} s\t{peak_gb():.2f} GB here\t{workers:.2f} GB in a worker", flush=True)
    return model


def stream(model: Path, n_rows: int) -> None:
    out = model.with_name(f"{n_rows}.parquet")
    code = "import sys, contenders, synthcity_fairvq.cli as cli; cli.main(sys.argv[1:]); print(contenders.peak_gb())"
    command = [sys.executable, "-c", code, "sample", str(model), "-n", str(n_rows), "-o", str(out)]
    said, clock = timed(lambda: subprocess.check_output(command, cwd=Path(__file__).parent, env=ENVIRONMENT))
    seconds, peak = clock["seconds"], float(said.split()[-1])
    rows = pd.read_parquet(out, columns=list(ROLES.values()))
    rates = (rows[ROLES["outcome"]] == "yes").groupby(rows[ROLES["protected"]]).mean()
    print(f"sample\t{len(rows):,} rows\t{seconds:.0f} s\t{peak:.2f} GB\tparity {rates.min() / rates.max():.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source-rows", type=int, default=20_000_000)
    parser.add_argument("--worker-memory", default="1.5GiB")
    parser.add_argument("--sample-rows", type=int, nargs="+", default=[100_000, 10_000_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "model.fairvq")
        fit_from_folder(args.source_rows, args.worker_memory, Path(folder, "real")).save(model)
        for n_rows in args.sample_rows:
            stream(model, n_rows)


if __name__ == "__main__":
    main()
