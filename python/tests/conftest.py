"""Starts one real `chute dev` for all tests. The command is the one on PATH, which `make test-python` builds."""

import itertools
import os
import subprocess
import sys
import textwrap
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import chute

RunScript = Callable[..., str]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--calls", type=int, default=12, help="how many calls the packed map makes")


@pytest.fixture(scope="session", autouse=True)
def installation(tmp_path_factory: pytest.TempPathFactory) -> Iterator[None]:
    home = tmp_path_factory.mktemp("installation")
    # The policy names no work bucket, and functions must run all the same.
    (home / "chute.yaml").write_text('policy: {buckets: ["chute-results"]}\n')
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("CHUTE_")]:
            patch.delenv(name)
        # Jobs then find this Python as python3.
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
        patch.chdir(home)
        with (
            subprocess.Popen(["chute", "dev", "--config", "chute.yaml"], stderr=subprocess.PIPE, text=True) as dev,
            ThreadPoolExecutor() as background,
        ):
            try:
                assert dev.stderr is not None
                said = list(itertools.takewhile(lambda line: line != "Chute is ready.\n", dev.stderr))
                assert (home / ".chute/env").exists(), "".join(said)
                background.submit(dev.stderr.read)
                yield
            finally:
                dev.terminate()


@pytest.fixture
def run_script(tmp_path: Path) -> RunScript:
    """Runs a text as the script main.py, beside other files, and returns what it prints."""

    def run(text: str, files: dict[str, str] | None = None) -> str:
        for name, content in {"main.py": text, **(files or {})}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(textwrap.dedent(content))
        environment = {**os.environ, "PYTHONPATH": str(Path(chute.__file__).parents[1])}
        done = subprocess.run([sys.executable, tmp_path / "main.py"], env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
