"""Starts jobs, follows them and reads their values."""

from __future__ import annotations

import json
import os
import pickle
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

from chute import _command, _runner
from chute._errors import ChuteError, JobFailed

T = TypeVar("T")

_ENDS = ("Succeeded", "Failed", "Cancelled", "Rejected")

# How many jobs one run of the command waits for, when values are read in order.
_WAIT_BATCH = 100


class Job(Generic[T]):
    """A job, which goes on whatever becomes of this object. `chute.job(id)` finds it again."""

    def __init__(self, record: dict[str, Any]) -> None:
        self.id: str = record["id"]
        self._record = record

    def __repr__(self) -> str:
        return f"chute.job({self.id!r})"

    @property
    def record(self) -> dict[str, Any]:
        """The job as `chute get -o json` shows it now."""
        if not self._has_ended():
            self._record = _get(self.id)
        return self._record

    @property
    def state(self) -> str:
        """The state now, such as "Running" or "Succeeded"."""
        return str(self.record["state"])

    def wait(self, timeout: float | None = None) -> Job[T]:
        """Waits until the job has ended, well or not. Raises TimeoutError after `timeout` seconds; the job goes on."""
        _wait([self], timeout)
        return self

    def result(self, timeout: float | None = None) -> T:
        """Waits, and returns the function's value, or the JSON result of any other job. Raises JobFailed."""
        self.wait(timeout)
        if self.state != "Succeeded":
            raise self._failure()
        if _runner.VALUES not in self._record.get("outputs", {}):
            return cast(T, self._record.get("result"))
        [content] = _command.download([self._value_address()])
        return self._unpickle(content)

    def logs(self) -> str:
        """What the job has written so far."""
        return _command.output("logs", self.id)

    def cancel(self) -> None:
        """Returns once the cancel is recorded. `wait` returns once the job has stopped."""
        _command.output("cancel", self.id)

    def _has_ended(self) -> bool:
        return self._record["state"] in _ENDS

    def _value_address(self) -> str:
        return f"{self._record['outputs'][_runner.VALUES]}{_runner.value_name(self._record['attempts'][-1]['number'])}"

    def _unpickle(self, content: bytes) -> T:
        try:
            return cast(T, pickle.loads(content))
        except Exception as error:
            raise ChuteError(f"{self.id} succeeded, but its value cannot be unpickled here: {error!r}") from error

    def _failure(self) -> JobFailed:
        state, reason, tail = self._record["state"], self._record["reason"], self._record.get("logTail", "")
        traceback = ""
        if reason == "ExitCode" and _runner.VALUES in self._record.get("outputs", {}):
            traceback = _runner.last_failure(tail) or self._failure_in_log()
        message = f"{self.id} {state.lower()} ({reason}): {self._record['message']}"
        details = traceback or (tail if state == "Failed" else "")
        return JobFailed(f"{message}\n\n{details}".rstrip(), self.id, state, reason, traceback)

    def _failure_in_log(self) -> str:
        """The record has only the end of the log, and none for a job with secrets. Not everyone may read the rest."""
        with suppress(ChuteError):
            lines = [json.loads(line) for line in _command.output("logs", "-o", "json", self.id).split("\n") if line]
            last = self._record["attempts"][-1]["number"]
            return _runner.last_failure("\n".join(line["text"] for line in lines if line["attempt"] == last))
        return ""


def job(job_id: str) -> Job[Any]:
    """Finds a job by its id, or by the start of one."""
    return Job(_get(job_id))


def submit(request: Mapping[str, Any]) -> Job[Any]:
    """Starts a job from a request, which has the fields of a job file. A local `workdir` is uploaded."""
    return submit_all([request])[0]


def submit_all(requests: Sequence[Mapping[str, Any]]) -> list[Job[Any]]:
    """Starts every request. If one fails the others are cancelled, since the caller would never learn their ids."""
    jobs: list[Job[Any]] = []
    with _command.as_files([_encode(request) for request in requests], "request", ".json") as files:
        for batch in _command.batches(files):
            done = _command.run("submit", "-o", "json", *batch)
            jobs += [Job(record) for record in json.loads(done.stdout or "[]")]
            if done.returncode != 0:
                for started in _command.batches([job.id for job in jobs if not job._has_ended()]):
                    _command.output("cancel", *started)
                raise ChuteError(_command.complaint(done))
    return jobs


def values(jobs: Sequence[Job[T]]) -> Iterator[T]:
    """Yields the values of functions' jobs in order, and raises JobFailed on reaching one that did not succeed."""
    for start in range(0, len(jobs), _WAIT_BATCH):
        batch = jobs[start : start + _WAIT_BATCH]
        _wait(batch, None)
        contents = _command.download([job._value_address() for job in batch if job.state == "Succeeded"])
        for job in batch:
            if job.state != "Succeeded":
                raise job._failure()
            yield job._unpickle(next(contents))


def _get(job_id: str) -> dict[str, Any]:
    return cast(dict[str, Any], json.loads(_command.output("get", "-o", "json", "--", job_id)))


def _wait(jobs: Sequence[Job[Any]], timeout: float | None) -> None:
    live = [job for job in jobs if not job._has_ended()]
    if not live:
        return
    # To the command, a timeout of 0 means none.
    limit = [] if timeout is None else ["--timeout", f"{max(timeout, 0.001):.3f}s"]
    done = _command.run("wait", "-o", "json", *limit, *(job.id for job in live))
    if done.returncode == _command.EXIT_TIMEOUT:
        # A short timeout can pass before the first read.
        if any(job.state not in _ENDS for job in live):
            raise TimeoutError(_command.complaint(done))
    elif done.returncode in (0, _command.EXIT_REFUSED) and done.stdout:
        for job, record in zip(live, json.loads(done.stdout), strict=True):
            job._record = record
    else:
        raise ChuteError(_command.complaint(done))


def _encode(request: Mapping[str, Any]) -> bytes:
    workdir = request.get("workdir")
    if workdir and not os.fspath(workdir).startswith("gs://"):
        # The command would look beside the request's file, which is temporary.
        request = {**request, "workdir": os.path.abspath(workdir)}
    return json.dumps(dict(request), default=_path_text, ensure_ascii=False).encode()


def _path_text(value: object) -> str:
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    raise TypeError(f"a request can hold only JSON values and paths, not {value!r}")
