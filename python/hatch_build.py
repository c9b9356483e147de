"""Adds the command and its agents to the wheel. scripts/wheel.sh builds them, and sets the two variables."""

import os
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from hatchling.builders.wheel import WheelBuilderConfig

# The programs are static, so they run with either C library.
TAGS = {
    "linux/amd64": "manylinux2014_x86_64.musllinux_1_1_x86_64",
    "linux/arm64": "manylinux2014_aarch64.musllinux_1_1_aarch64",
    "darwin/amd64": "macosx_12_0_x86_64",
    "darwin/arm64": "macosx_12_0_arm64",
}


class Programs(BuildHookInterface[WheelBuilderConfig]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        folder = os.environ.get("CHUTE_WHEEL_PROGRAMS")
        if folder is None:
            return  # An install from the source uses the command on PATH.
        build_data["tag"] = "py3-none-" + TAGS[os.environ["CHUTE_WHEEL_PLATFORM"]]
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(program): program.name for program in Path(folder).iterdir()}
