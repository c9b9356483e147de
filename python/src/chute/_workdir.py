"""Chooses the folder that travels with a function."""

import os
import site
import sys
import sysconfig
from pathlib import Path

from chute._errors import ChuteError


def default_for(module_name: str) -> Path | None:
    """Returns the folder from which a module was imported, or None if it is installed. A notebook's is the current one."""
    module = sys.modules.get(module_name)
    file = getattr(module, "__file__", None)
    folder = Path.cwd()
    if file is not None and os.path.isfile(file):
        package = getattr(module, "__package__", None)
        folder = Path(file).resolve().parents[len(package.split(".")) if package else 0]
    elif module_name != "__main__":
        return None
    if _is_installed(folder):
        return None
    if Path.home().resolve().is_relative_to(folder):
        raise ChuteError(
            f"the function's folder is {folder}, so your whole home folder would be uploaded; "
            "name another with workdir=, or send none with workdir=None"
        )
    return folder


def import_path(workdir: Path) -> list[str]:
    """Returns the entries of sys.path that are in a folder, relative to it, such as `src`."""
    root = workdir.resolve()
    entries = [Path(entry).resolve() for entry in sys.path]
    return [str(entry.relative_to(root)) for entry in entries if entry.is_relative_to(root) and not _is_installed(entry)]


def _is_installed(folder: Path) -> bool:
    libraries = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
    return any(folder.is_relative_to(Path(library).resolve()) for library in libraries)
