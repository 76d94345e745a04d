"""Adds the package to a build. It lies above this folder in a clone, and beside this file in an sdist.

A symbolic link would do the same, but Git for Windows checks one out as a text file.
"""

from pathlib import Path
from runpy import run_path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = "synthcity_fairvq"
HERE = Path(__file__).resolve().parent
SOURCE = HERE if (HERE / PACKAGE).is_dir() else HERE.parent
VERSION = run_path(str(SOURCE / PACKAGE / "version.py"))["VERSION"]


class PackageHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if version == "editable":
            return
        build_data["force_include"][str(SOURCE / PACKAGE)] = PACKAGE
        place = "force_include" if self.target_name == "sdist" else "extra_metadata"
        build_data[place][str(SOURCE / "LICENSE")] = "LICENSE"
