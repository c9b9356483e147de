"""Runs one call inside the job's container, and names what the two sides share."""

import inspect
import json
import os
import pickle
import sys
import traceback
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypedDict

from chute._errors import ChuteError

# The job's inputs and its output.
CODE = "CALL_CODE"
ARGUMENTS = "CALL_ARGUMENTS"
VALUES = "CALL_VALUES"

# The files in CODE, beside the package.
FUNCTION_FILE = "function.pickle"
SENDER_FILE = "sender.json"

# Fixed, since a newer Python on one side may know more protocols.
PROTOCOL = 5

_FAILURE_START = "--- the call failed ---\n"
_FAILURE_END = "--- end of the failure ---"


class Sender(TypedDict):
    """The sender's version of Python, and the folders of the workdir that it imports from."""

    python: str
    path: list[str]


def value_name(attempt: int) -> str:
    """Each attempt has its own object, because a job may not replace one in the work bucket."""
    return f"attempt-{attempt}.pickle"


def last_failure(log: str) -> str:
    """Returns the last failure that a log reports, or "". The log carries it, since a failed job may upload nothing."""
    _, found, rest = log.rpartition(_FAILURE_START)
    return rest.partition(_FAILURE_END)[0].rstrip() if found else ""


def main() -> None:
    with zipfile.ZipFile(os.environ[CODE]) as archive:
        sender: Sender = json.loads(archive.read(SENDER_FILE))
        pickled_function = archive.read(FUNCTION_FILE)
    # Absolute, so that imports outlast a change of folder.
    sys.path[1:1] = [os.path.abspath(entry) for entry in [*sender["path"], "."]]

    here = f"{sys.version_info.major}.{sys.version_info.minor}"
    versions = "" if here == sender["python"] else f" It was sent from Python {sender['python']}, and the image has {here}."
    with _reported("The function could not be loaded." + versions):
        function = pickle.loads(pickled_function)
    with _reported("The arguments could not be loaded." + versions):
        args, kwargs = pickle.loads(Path(os.environ[ARGUMENTS]).read_bytes())
    with _reported():
        value = function(*args, **kwargs)
        if inspect.iscoroutine(value):
            import asyncio  # Importing it takes longer than a small call.

            value = asyncio.run(value)
    with _reported("The function returned, but its value cannot be pickled."):
        content = pickle.dumps(value, PROTOCOL)
    with _reported("The function returned, but its value could not be stored."):
        Path(os.environ[VALUES], value_name(int(os.environ["CHUTE_ATTEMPT"]))).write_bytes(content)


@contextmanager
def _reported(context: str = "") -> Iterator[None]:
    """Prints an exception for `last_failure` to find, and fails the job."""
    try:
        yield
    except BaseException as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_globals.get("__package__") == __package__:
            frames = frames.tb_next
        lines = traceback.format_exception(type(error), error, frames)
        if isinstance(error, ChuteError) and context:
            lines = [f"{error}\n"]
        if isinstance(error, ModuleNotFoundError) and error.name:
            lines.append(f"The module `{error.name}` is neither in the image nor in the workdir.\n")
        if context:
            lines.append(context + "\n")
        print("\n" + _FAILURE_START + "".join(lines) + _FAILURE_END, file=sys.stderr)
        # The function's own exit code is kept for `retry.exitCodes`. Without a value, 0 is a failure too.
        own = error.code if isinstance(error, SystemExit) and isinstance(error.code, int) else 0
        sys.exit(own % 256 or 1)
