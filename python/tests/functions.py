"""Functions in a module, which jobs import by name."""

import importlib
import os
import sys
import threading
import time

import chute


@chute.function(size="small", spot=True, labels={"team": "vision"}, start_deadline="1h", env={"GREETING": "héllo"})
def greet(name: str, times: int = 1) -> dict[str, object]:
    print("greeting", name)
    return {"text": f"{os.environ.get('GREETING', 'local')} {name}" * times, "job": os.environ.get("CHUTE_JOB_ID")}


@chute.function
def divide(a: float, b: float) -> float:
    return a / b


@chute.function
def echo(value: object) -> object:
    return value


@chute.function
def complain(lines: int) -> None:
    raise ValueError("first\n" + "and more\n" * lines + "last")


@chute.function
def load(module: str) -> None:
    importlib.import_module(module)


@chute.function
def make_lock() -> object:
    return threading.Lock()


@chute.function
def leave(code: int) -> None:
    sys.exit(code)


@chute.function(retry={"failures": 1})
def second_time_lucky() -> str:
    assert os.environ["CHUTE_ATTEMPT"] == "2"
    return "lucky"


@chute.function
def sleep(seconds: float) -> None:
    time.sleep(seconds)
