"""Finds and runs the chute command."""

import functools
import importlib.metadata
import os
import shutil
import subprocess
import tempfile
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from chute._errors import ChuteError

EXIT_REFUSED = 1
EXIT_TIMEOUT = 4

# Keeps a command line well within the system's limit.
MAX_ARGUMENTS = 1000


@functools.cache
def _program() -> str:
    """Prefers the wheel's own command, since a notebook's PATH often lacks its environment."""
    with suppress(importlib.metadata.PackageNotFoundError):
        for file in importlib.metadata.files("chutejobs") or []:
            if file.name == "chute" and os.access(str(file.locate()), os.X_OK):
                return str(file.locate())
    found = shutil.which("chute")
    if found is None:
        raise ChuteError("the chute command is not on PATH; install a wheel from `make wheel`, which holds it")
    return os.path.abspath(found)


def run(*arguments: str) -> subprocess.CompletedProcess[str]:
    """Runs the command whatever its exit code, and turns its warnings into Python's."""
    done = subprocess.run(
        [_program(), *arguments], stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace", check=False
    )
    for line in done.stderr.splitlines():
        if line.startswith("warning: "):
            warnings.warn(line.removeprefix("warning: "), stacklevel=2)
    return done


def complaint(done: subprocess.CompletedProcess[str]) -> str:
    """Returns a failed command's error, without the progress that came before it."""
    _, found, error = ("\n" + done.stderr).partition("\nerror: ")
    return error.strip() if found else f"chute exited with {done.returncode}: {done.stderr.strip()}"


def output(*arguments: str) -> str:
    """Returns what the command prints, if it succeeds."""
    done = run(*arguments)
    if done.returncode != 0:
        raise ChuteError(complaint(done))
    return done.stdout


def batches(items: Sequence[str]) -> Iterator[Sequence[str]]:
    for start in range(0, len(items), MAX_ARGUMENTS):
        yield items[start : start + MAX_ARGUMENTS]


@contextmanager
def as_files(contents: Sequence[bytes], stem: str, suffix: str = "") -> Iterator[list[str]]:
    """Yields the path of a temporary file for each content."""
    with tempfile.TemporaryDirectory(prefix="chute-") as folder:
        paths = [Path(folder, f"{stem}-{index}{suffix}") for index in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        yield [str(path) for path in paths]


def upload(contents: Sequence[bytes]) -> list[str]:
    """Puts each content in the work bucket, and returns the addresses."""
    with as_files(contents, "upload") as files:
        return [address for batch in batches(files) for address in output("work", "upload", *batch).splitlines()]


def download(addresses: Sequence[str]) -> Iterator[bytes]:
    """Yields the content of each object."""
    for batch in batches(addresses):
        with tempfile.TemporaryDirectory(prefix="chute-") as folder:
            output("work", "download", folder, *batch)
            for index in range(len(batch)):
                yield Path(folder, str(index)).read_bytes()
