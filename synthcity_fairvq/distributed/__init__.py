"""Tables larger than memory, and samples larger than one machine, on Dask.

The work runs on the current Dask scheduler: a `dask.distributed.Client` if there is one, and else local threads.
"""

from synthcity_fairvq.common import require

require("dask.dataframe", __name__)

from synthcity_fairvq.distributed.fitting import fit
from synthcity_fairvq.distributed.sampling import sample, to_parquet

__all__ = ["fit", "sample", "to_parquet"]
