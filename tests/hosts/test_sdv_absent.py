import importlib
import sys

import pytest


def test_without_sdv_the_import_says_what_to_do(monkeypatch):
    monkeypatch.setitem(sys.modules, "sdv", None)
    monkeypatch.delitem(sys.modules, "synthcity_fairvq.sdv", raising=False)
    with pytest.raises(ImportError, match=r"needs SDV 2.*Python 3\.10 or 3\.11"):
        importlib.import_module("synthcity_fairvq.sdv")
