"""Builds the `mrhost` command and puts it in the wheel. Hatchling runs this."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class CargoHook(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        target = Path(self.root, os.environ.get("CARGO_TARGET_DIR", "target"))
        # These are the arguments of `make host`, so that neither build undoes the other.
        subprocess.run(
            ["cargo", "build", "--locked", "--release", "--bins", "--examples"], cwd=self.root, check=True
        )
        command = target / "release/mrhost"
        build_data["shared_scripts"] = {str(command): "mrhost"}
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(command.read_bytes())}"


def platform_tag(binary: bytes) -> str:
    """The tag of PEP 600 for the newest glibc whose symbols the binary needs, so pip refuses an older."""
    platform = re.sub(r"[-.]", "_", sysconfig.get_platform())
    needed = [(int(major), int(minor)) for major, minor in re.findall(rb"\0GLIBC_(\d+)\.(\d+)", binary)]
    return platform.replace("linux", "manylinux_{}_{}".format(*max(needed))) if needed else platform
