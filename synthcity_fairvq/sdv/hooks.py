"""The private names by which SDV calls our synthesizers, and the check that it still does.

If SDV renamed a name that we only read, there would be an AttributeError. But an override or an assignment would
just be passed by, and rare values would reach the saved file with no sign of it.
"""

from __future__ import annotations

import inspect
from importlib.metadata import version

from sdv.single_table.base import BaseSingleTableSynthesizer

HOOKS = (
    "_auto_assign_transformers",
    "_fit",
    "_get_all_constraints_list",
    "_input_metadata",
    "_model",
    "_model_sdtype_transformers",
    "_original_metadata",
    "_preprocess",
    "_preprocess_helper",
    "_reject_sampling_constraints",
    "_sample",
    "_sample_with_conditions",
    "_transform_conditions",
    "_validate_conditions",
    "_validate_conditions_unseen_columns",
    "preprocess",
    "validate",
)


def check_hooks() -> None:
    """Each hook must be used by SDV's own methods: one that is still defined but never called is gone too."""
    methods = (each for cls in BaseSingleTableSynthesizer.__mro__ for each in vars(cls).values())
    used = {name for each in methods if inspect.isfunction(each) for name in inspect.unwrap(each).__code__.co_names}
    if gone := [name for name in HOOKS if name not in used]:
        raise ImportError(
            f"SDV {version('sdv')} no longer uses {', '.join(gone)}, without which rare values might not be "
            'suppressed. Install the release that this package was tested with: pip install "sdv>=2.0,<2.1".'
        )
