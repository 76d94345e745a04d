"""Which tests need Synthcity, SDV, RDT or SDMetrics: those in hosts/, and those that are marked `host`."""

from importlib.util import find_spec
from pathlib import Path

import pytest

HAS_HOSTS = find_spec("synthcity") is not None
collect_ignore = [] if HAS_HOSTS else ["hosts"]


@pytest.hookimpl(tryfirst=True)  # before -m chooses by mark
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.is_relative_to(Path(__file__).with_name("hosts")):
            item.add_marker("host")
        if item.get_closest_marker("host") and not HAS_HOSTS:
            item.add_marker(pytest.mark.skip(reason="the lite install has no hosts"))
