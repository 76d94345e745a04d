"""Tables larger than memory, and samples larger than one machine, on Dask.

The work runs on the current Dask scheduler: a `dask.distributed.Client` if there is one, and else local threads.
"""

try:
    import dask.dataframe  # noqa: F401
except ImportError as error:
    raise ImportError(
        "synthcity_fairvq.distributed needs Dask. Install it with: pip install 'synthcity-fairvq[dask]'"
    ) from error

from synthcity_fairvq.distributed.fitting import fit
from synthcity_fairvq.distributed.sampling import sample, to_parquet

__all__ = ["fit", "sample", "to_parquet"]
