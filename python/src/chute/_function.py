"""Turns calls of a function into requests."""

from __future__ import annotations

import functools
import importlib.resources
import inspect
import io
import json
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, ParamSpec, TypeVar, overload

from chute import _command, _job, _options, _pickling, _runner, _workdir
from chute._errors import ChuteError
from chute._job import Job
from chute._options import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack

P = ParamSpec("P")
T = TypeVar("T")

Call = tuple[tuple[Any, ...], dict[str, Any]]

# Any Python can parse this, so one that is too old for the package says so.
_BOOTSTRAP = f"""import os, sys
if sys.version_info < (3, 10): sys.exit("the image has Python %d.%d, and Chute needs 3.10 or later" % sys.version_info[:2])
sys.path.insert(0, os.environ["{_runner.CODE}"])
import chute._runner
chute._runner.main()"""


class Function(Generic[P, T]):
    """A function that can also run as a job. Calling it runs it here."""

    def __init__(self, plain: Callable[P, T], options: Options) -> None:
        _options.check(options)
        functools.update_wrapper(self, plain, updated=())
        self._plain = plain
        self._options = options

    def __call__(self, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return self._plain(*args, **kwargs)

    def __reduce__(self) -> str | tuple[object, ...]:
        if _pickling.is_importable(self):
            return self._plain.__qualname__
        return Function, (self._plain, self._options)

    def options(self, **options: Unpack[Options]) -> Function[P, T]:
        """Returns the function with these options in place of the decorator's."""
        return Function(self._plain, {**self._options, **options})

    def submit(self, /, *args: P.args, **kwargs: P.kwargs) -> Job[T]:
        """Starts one call, and returns once its job is recorded."""
        return self._start([(args, kwargs)])[0]

    def submit_each(self, *iterables: Iterable[Any], **options: Unpack[Options]) -> list[Job[T]]:
        """Starts a call for each item. Several iterables give several arguments, and must be of one length."""
        if not iterables:
            raise TypeError("at least one iterable of arguments is needed")
        return self.options(**options)._start([(args, {}) for args in zip(*iterables, strict=True)])

    def map(self, *iterables: Iterable[Any], **options: Unpack[Options]) -> Iterator[T]:
        """Starts the calls as `submit_each` does, and yields their values in order."""
        return _job.values(self.submit_each(*iterables, **options))

    def _start(self, calls: Sequence[Call]) -> list[Job[T]]:
        if not calls:
            return []
        if "key" in self._options and len(calls) > 1:
            raise TypeError("a key names one job, so it cannot be given to several calls")
        arguments = [self._pickle_call(call) for call in calls]
        workdir = self._workdir()
        code, *addresses = _command.upload([self._archive(workdir), *arguments])
        work_bucket = code.split("/")[2]

        shared = {"name": self._name(), **_options.request_fields(self._options, len(calls))}
        shared["command"] = [self._options.get("python", "python3"), "-u", "-c", _BOOTSTRAP]
        shared["outputs"] = {**shared.get("outputs", {}), _runner.VALUES: f"gs://{work_bucket}/results/{{{{job.id}}}}/"}
        if workdir is not None:
            shared["workdir"] = workdir
        inputs = {**shared.get("inputs", {}), _runner.CODE: code}
        return _job.submit_all([{**shared, "inputs": {**inputs, _runner.ARGUMENTS: address}} for address in addresses])

    def _name(self) -> str:
        return getattr(self._plain, "__name__", "function")

    def _workdir(self) -> Path | str | None:
        """Returns a local folder, the address of an archive, or None."""
        if "workdir" not in self._options:
            return _workdir.default_for(self._plain.__module__)
        workdir = self._options["workdir"]
        if workdir is None or (isinstance(workdir, str) and workdir.startswith("gs://")):
            return workdir
        return Path(workdir)

    def _pickle_call(self, call: Call) -> bytes:
        """Also refuses arguments that the function does not take, which would otherwise cost a machine to find."""
        args, kwargs = call
        named = {f"number {index}": value for index, value in enumerate(args, 1)} | kwargs
        if inspect.isfunction(self._plain):
            named = inspect.signature(self._plain, follow_wrapped=False).bind(*args, **kwargs).arguments
        try:
            return _pickling.dumps(call)
        except ChuteError as error:
            culprit = next((name for name, value in named.items() if not _pickling.can_pickle(value)), "list")
            raise ChuteError(f"the argument `{culprit}` of {self._name()} cannot be pickled: {error}") from error

    def _archive(self, workdir: Path | str | None) -> bytes:
        """Returns a zip file of the function and of this package, which the function's module imports."""
        # The decorator has taken the plain function's name in its module.
        named = _pickling.find(self._plain)
        is_decorated = isinstance(named, Function) and named._plain is self._plain
        try:
            files = {_runner.FUNCTION_FILE: _pickling.dumps(named if is_decorated else self._plain)}
        except ChuteError as error:
            raise ChuteError(f"the function {self._name()} cannot be pickled: {error}") from error
        sender = _runner.Sender(
            python=f"{sys.version_info.major}.{sys.version_info.minor}",
            path=_workdir.import_path(workdir) if isinstance(workdir, Path) else [],
        )
        files[_runner.SENDER_FILE] = json.dumps(sender).encode()
        for source in importlib.resources.files("chute").iterdir():
            if source.name.endswith(".py"):
                files[f"chute/{source.name}"] = source.read_bytes()

        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name in sorted(files):
                # A ZipInfo has a fixed date, so the same code gives the same object.
                archive.writestr(zipfile.ZipInfo(name), files[name])
        return content.getvalue()


@overload
def function(plain: Callable[P, T], /, **options: Unpack[Options]) -> Function[P, T]: ...
@overload
def function(**options: Unpack[Options]) -> Callable[[Callable[P, T]], Function[P, T]]: ...
def function(plain: Callable[..., Any] | None = None, /, **options: Unpack[Options]) -> object:
    """Lets a function run as a job. The options are the fields of a request."""
    if plain is None:
        return lambda decorated: Function(decorated, options)
    return Function(plain, options)
