"""Functions that a job cannot import: those of a script or a notebook."""

import subprocess
import sys

import pytest

from conftest import RunScript


def test_a_script_sends_what_its_function_uses_and_does_not_run_again(run_script: RunScript) -> None:
    script = """
        import abc, dataclasses, enum, functools, os, typing, xml.dom.minidom
        import chute
        from lab.units import double

        assert "CHUTE_JOB_ID" not in os.environ
        OFFSET = 100
        T = typing.TypeVar("T")

        class Mode(enum.Enum):
            FAST = 1
            SLOW = 2
            def shout(self): return self.name + "!"

        class Pair(typing.NamedTuple):
            left: int
            right: int = 9

        class Settings(typing.TypedDict, total=False):
            depth: int

        class Base(abc.ABC, typing.Generic[T]):
            @abc.abstractmethod
            def size(self): ...
            def name(self): return "base"

        @dataclasses.dataclass(frozen=True)
        class Config(Base[int]):
            mode: Mode
            layers: list[int] = dataclasses.field(default_factory=list)
            def size(self): return len(self.layers)
            def name(self): return super().name() + "+"
            @property
            def depth(self): return sum(self.layers)
            @classmethod
            def empty(cls): return cls(Mode.SLOW)

        @functools.cache
        def fibonacci(n): return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

        @chute.function
        def factorial(n): return 1 if n == 0 else n * factorial(n - 1)

        def adder(amount): return lambda n: n + amount

        @chute.function
        async def work(config, change):
            assert isinstance(config, Config) and config.mode is Mode.FAST
            tag = xml.dom.minidom.parseString("<a/>").firstChild.tagName
            numbers = [change(double(n)) + OFFSET for n in (fibonacci(10), factorial(4), config.depth, config.size())]
            copies = dataclasses.replace(config, layers=[7]), Config.empty(), dataclasses.asdict(config)
            return numbers, tag, config.name(), config.mode.shout(), Pair(1), Settings(depth=1), copies

        import asyncio
        arguments = Config(Mode.FAST, [1, 2]), adder(1)
        value = work.submit(*arguments).result()
        assert value == asyncio.run(work(*arguments)), value
        print(*value[:5])
    """
    files = {"lab/__init__.py": "", "lab/units.py": "def double(n): return 2 * n"}
    assert run_script(script, files) == "[211, 149, 107, 105] a base+ FAST! Pair(left=1, right=9)\n"


def test_classes_behave_in_the_job_as_they_do_here(run_script: RunScript) -> None:
    script = """
        import dataclasses, enum, typing
        import chute

        @dataclasses.dataclass(frozen=True)
        class Point:
            x: int
            def cost(self): return COSTS.get(self, -1)
        COSTS = {Point(1): 10}

        class Word:
            def __init__(self, text): self.text = text
            def is_known(self): return self in KNOWN
            def __eq__(self, other): return isinstance(other, Word) and self.folded == other.folded
            def __hash__(self): return hash(self.folded)
            @property
            def folded(self): return self.text.lower()
        class Stem(Word):
            def is_known(self): return self in STEMS
            @property
            def folded(self): return self.text[0]
        KNOWN, STEMS = {Word("a")}, {Stem("runs")}

        @dataclasses.dataclass(frozen=True, slots=True)
        class Size:
            n: int
            def over(self): return Size(self.n - LEAST.n)
        LEAST = Size(1)

        class Level(enum.Enum):
            def __new__(cls, value, label):
                member = object.__new__(cls)
                member._value_, member.label = value, label
                return member
            LOW = 1, "low"

        class Planet(enum.Enum):
            EARTH = 6, 1
            def __init__(self, mass, moons): self.moons = moons

        class Outer:
            class Inner(typing.NamedTuple):
                n: int
        Inner = Outer.Inner
        UserID = typing.NewType("UserID", int)

        @chute.function
        def work():
            enums = Level(1).label, Planet.EARTH.moons
            return Point(1).cost(), Word("A").is_known() and Stem("ran").is_known(), Size(3).over(), *enums, Inner(4), UserID(5)

        value = work.submit().result()
        assert value == work(), value
        print(*value)
    """
    assert run_script(script) == "10 True Size(n=2) low 1 Inner(n=4) 5\n"


def test_a_script_that_is_run_again_finds_the_job_of_its_key(run_script: RunScript) -> None:
    script = """
        import dataclasses
        import chute

        @dataclasses.dataclass
        class Config:
            rate: float

        @chute.function(key="once")
        def work(config): return isinstance(config, Config)

        job = work.submit(Config(0.1))
        print(job.result(), job.id)
    """
    first = run_script(script)
    assert first.startswith("True work-")
    assert run_script(script) == first


def test_a_package_under_src_is_imported_as_it_is_here(run_script: RunScript) -> None:
    script = """
        import pathlib, sys
        here = pathlib.Path(__file__).parent
        sys.path.insert(0, str(here / "src"))
        from lab.jobs import read
        print(read.options(workdir=here).submit("note.txt").result(), read.submit("lab/one.txt").result())
    """
    jobs = "import chute\n@chute.function\ndef read(name): return open(name).read()"
    files = {"src/lab/__init__.py": "", "src/lab/jobs.py": jobs, "note.txt": "top", "src/lab/one.txt": "inner"}
    assert run_script(script, files) == "top inner\n"


def test_a_traceback_quotes_a_notebook_cell(run_script: RunScript) -> None:
    # As in IPython, each cell is compiled under a name that only linecache knows, into a __main__ without a file.
    script = """
        import linecache, sys, types
        notebook = sys.modules["__main__"] = types.ModuleType("__main__")
        cells = [
            "import chute\\ndef helper(n):\\n    return {}[n]",
            "@chute.function(workdir=None)\\ndef look(n):\\n    return helper(n)",
            "try: look.submit(5).result()\\nexcept chute.JobFailed as failed: print(failed.traceback)",
        ]
        for number, cell in enumerate(cells):
            name = f"<ipython-input-{number}>"
            linecache.cache[name] = (len(cell), None, cell.splitlines(True), name)
            exec(compile(cell, name, "exec"), vars(notebook))
    """
    printed = run_script(script)
    assert 'File "<ipython-input-0>", line 3, in helper\n    return {}[n]\n' in printed
    assert printed.endswith("KeyError: 5\n")


def test_a_global_that_cannot_be_pickled_is_named(run_script: RunScript) -> None:
    script = """
        import chute, threading
        guard = threading.Lock()
        def helper(): return guard
        @chute.function
        def work(): helper()
        try: work.submit()
        except chute.ChuteError as error: print(error)
    """
    assert run_script(script).startswith("the function work cannot be pickled: it uses the global `guard`: ")


def test_a_module_that_the_script_imports_and_the_job_lacks_is_named(run_script: RunScript) -> None:
    script = """
        import chute, only_here
        @chute.function(workdir=None)
        def work(): return only_here.VALUE
        try: work.submit().result()
        except chute.JobFailed as failed: print(failed)
    """
    assert "The module `only_here` is neither in the image" in run_script(script, {"only_here.py": "VALUE = 1"})


def test_another_python_runs_a_module_and_refuses_a_script(run_script: RunScript) -> None:
    other = "/usr/bin/python3"
    asked = subprocess.run(f"{other} -c 'import sys; print(*sys.version_info[:2])'", shell=True, capture_output=True)
    version = tuple(map(int, asked.stdout.split()))
    if version < (3, 10) or version == sys.version_info[:2]:
        pytest.skip(f"needs another Python, of 3.10 or later, as {other}")
    script = f"""
        import chute, lab
        print(chute.function(lab.one, python={other!r}).submit().result())
        try: chute.function(lambda: 1, python={other!r}).submit().result()
        except chute.JobFailed as failed: print(failed)
    """
    printed = run_script(script, {"lab.py": "def one(): return 1"})
    assert printed.startswith("1\n")
    assert f"sent from Python 3.{sys.version_info.minor}, and the image has 3.{version[1]}." in printed
