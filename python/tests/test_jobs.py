"""Requests, and functions in a module."""

import json
import pickle
import subprocess
import textwrap
import threading
from pathlib import Path

import pytest

import chute
import functions


def test_a_plain_call_runs_here() -> None:
    assert functions.greet("you") == {"text": "local you", "job": None}


def test_a_call_has_its_options_a_value_and_a_log_and_is_found_again() -> None:
    job = functions.greet.submit("you", times=2)
    assert job.result() == {"text": "héllo you" * 2, "job": job.id}
    request = job.record["request"]
    assert (request["resources"], request["labels"]) == ({"size": "small", "spot": True}, {"team": "vision"})
    again = chute.job(job.id)
    assert (again.state, again.result(), again.logs()) == ("Succeeded", job.result(), "greeting you\n")


def test_arguments_and_values_may_be_larger_than_a_request() -> None:
    large = bytes(range(256)) * 8192
    assert functions.echo.submit(large).result() == large


def test_an_installed_function_needs_no_workdir() -> None:
    job = chute.function(textwrap.shorten).submit("one two three", 11)
    assert job.result() == "one [...]"
    assert "workdir" not in job.record["request"]


def test_the_value_is_that_of_the_last_attempt() -> None:
    assert functions.second_time_lucky.submit().result() == "lucky"


def test_a_request_runs_in_a_local_folder(tmp_path: Path) -> None:
    (tmp_path / "answer.json").write_text('{"answer": 42}')
    outputs = {"RESULT": "gs://chute-results/{{job.id}}.json"}
    job = chute.submit({"image": "alpine", "workdir": tmp_path, "script": 'cp answer.json "$RESULT"', "outputs": outputs})
    assert (job.wait().state, job.result()) == ("Succeeded", {"answer": 42})


def test_a_wait_times_out_and_a_cancel_ends_the_job() -> None:
    job = functions.sleep.submit(120)
    with pytest.raises(TimeoutError):
        job.result(timeout=0)
    job.cancel()
    with pytest.raises(chute.JobFailed) as failed:
        job.result()
    assert (failed.value.state, failed.value.traceback) == ("Cancelled", "")


def test_a_packed_map_keeps_its_order_and_shares_machines(request: pytest.FixtureRequest) -> None:
    calls = request.config.getoption("--calls")
    values = list(functions.greet.map([str(n) for n in range(calls)], pack=True))
    assert [value["text"] for value in values] == [f"héllo {n}" for n in range(calls)]
    listed = subprocess.check_output(["chute", "wait", "-o", "json", *(str(value["job"]) for value in values)])
    machines = {attempt["backendName"] for job in json.loads(listed) for attempt in job["attempts"]}
    print(f"{calls} calls ran on {len(machines)} machines")
    assert len(machines) < 10


@pytest.mark.parametrize("pack", [None, 3])
def test_a_map_raises_a_remote_exception_in_its_place(pack: int | None) -> None:
    values = functions.divide.map([1, 2, 3], [4, 0, 1], pack=pack)
    assert next(values) == 0.25
    with pytest.raises(chute.JobFailed) as failed:
        next(values)
    lines = failed.value.traceback.splitlines()
    assert (lines[0], lines[-1]) == ("Traceback (most recent call last):", "ZeroDivisionError: division by zero")
    assert lines[1].endswith("in divide")
    assert "return a / b" in str(failed.value)
    assert pickle.loads(pickle.dumps(failed.value)).job_id == failed.value.job_id


def test_a_map_of_nothing_is_empty() -> None:
    assert list(functions.echo.map([])) == []


def test_each_remote_failure_names_its_cause() -> None:
    causes = {
        "The module `no_such_module` is neither in the image nor in the workdir": functions.load.submit("no_such_module"),
        "(?s)_thread.lock.*its value cannot be pickled": functions.make_lock.submit(),
        "(?s)exit code 1.*SystemExit: 0": functions.leave.submit(0),
        "exit code 7": functions.leave.submit(7),
        "(?s)Traceback.*ValueError: first.*last$": functions.complain.submit(2000),
        "no-such-python": functions.echo.options(python="no-such-python").submit(1),
    }
    for cause, job in causes.items():
        with pytest.raises(chute.JobFailed, match=cause):
            job.result()


def test_each_refusal_names_its_cause(monkeypatch: pytest.MonkeyPatch) -> None:
    with pytest.raises(chute.ChuteError, match=r"the argument `b` of divide cannot be pickled: .*_thread\.lock"):
        functions.divide.submit(1, threading.Lock())
    with pytest.raises(TypeError, match="missing a required argument: 'b'"):
        functions.divide.submit(1)
    with pytest.raises(TypeError, match="no option 'gpu'"):
        functions.divide.options(gpu="l4")
    with pytest.raises(TypeError, match="a key names one job"):
        functions.echo.map([1, 2], key="once")
    with pytest.raises(chute.ChuteError, match=r"resources\.memory"):
        functions.echo.options(memory="lots").submit(1)
    with pytest.raises(chute.ChuteError, match="does not allow the bucket `chute-inbox`"):
        functions.echo.options(outputs={"OUT": "gs://chute-inbox/results/"}).submit(1)
    with pytest.raises(chute.ChuteError, match="nobody"):
        chute.job("nobody")
    monkeypatch.setenv("HOME", str(Path(__file__).parent))
    with pytest.raises(chute.ChuteError, match="home folder"):
        functions.echo.submit(1)
