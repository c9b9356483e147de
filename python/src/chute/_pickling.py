"""Pickles by value the functions and classes that a job could not import: those of a script, a notebook or a closure.

They are restored into the job's own `__main__`. So a value of such a class is pickled back by name, and arrives as an
instance of the sender's class. Each is made empty first and filled afterwards, which lets it refer to itself.
"""

import dataclasses
import dis
import functools
import importlib
import io
import linecache
import marshal
import pickle
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NewType, TypeVar

from chute import _classes
from chute._errors import ChuteError
from chute._runner import PROTOCOL

_VERSION = f"{sys.version_info.major}.{sys.version_info.minor}"

_CACHED_FUNCTION = type(functools.cache(len))

# The module dataclasses compares these by identity.
_DATACLASS_MARKERS = {
    id(getattr(dataclasses, name)): name
    for name in ("MISSING", "_HAS_DEFAULT_FACTORY", "_FIELD", "_FIELD_CLASSVAR", "_FIELD_INITVAR")
}


def dumps(value: object) -> bytes:
    """Pickles a value. An error names the global variable that is at fault, if one is."""
    content = io.BytesIO()
    pickler = _Pickler(content)
    try:
        pickler.dump(value)
    except Exception as error:
        for name, used in reversed(pickler.globals_used.items()):
            if not can_pickle(used):
                raise ChuteError(f"it uses the global `{name}`: {error}") from error
        raise ChuteError(str(error)) from error
    return content.getvalue()


def can_pickle(value: object) -> bool:
    try:
        _Pickler(io.BytesIO()).dump(value)
    except Exception:
        return False
    return True


def find(thing: object) -> object:
    """Returns what a function's or a class's own name stands for in its module, or None."""
    found: object = sys.modules.get(getattr(thing, "__module__", ""))
    for part in getattr(thing, "__qualname__", "").split("."):
        found = getattr(found, part, None)
    return found


def is_importable(thing: object) -> bool:
    return thing.__module__ != "__main__" and find(thing) is thing


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, PROTOCOL)
        self.globals_used: dict[str, object] = {}

    def reducer_override(self, obj: Any) -> Any:
        if isinstance(obj, types.FunctionType) and not is_importable(obj):
            return self._reduce_function(obj)
        if isinstance(obj, type) and (obj.__module__ == "__main__" or "<locals>" in obj.__qualname__):
            return _classes.reduce(obj, find(obj) is obj)
        if isinstance(obj, types.ModuleType):
            return importlib.import_module, (obj.__name__,)
        if isinstance(obj, types.CellType):
            return _new_cell, (), _cell_content(obj), None, None, _fill_cell
        if isinstance(obj, types.MappingProxyType):
            return _new_mapping_proxy, (dict(obj),)
        if isinstance(obj, staticmethod | classmethod):
            return type(obj), (obj.__func__,)
        if isinstance(obj, property):
            return type(obj), (obj.fget, obj.fset, obj.fdel, obj.__doc__)
        if isinstance(obj, functools.cached_property):
            return type(obj), (obj.func,), {"attrname": obj.attrname}
        if isinstance(obj, _CACHED_FUNCTION) and not is_importable(obj):
            return _new_cached_function, (obj.__wrapped__, obj.cache_parameters())
        if isinstance(obj, TypeVar):
            return TypeVar, (obj.__name__,)
        if isinstance(obj, NewType) and not is_importable(obj):
            return NewType, (vars(obj)["__name__"], obj.__supertype__)
        if id(obj) in _DATACLASS_MARKERS:
            return getattr, (dataclasses, _DATACLASS_MARKERS[id(obj)])
        return NotImplemented

    def _reduce_function(self, function: types.FunctionType) -> tuple[object, ...]:
        code, module = function.__code__, function.__globals__.get("__name__")
        has_module = getattr(sys.modules.get(module or ""), "__dict__", None) is function.__globals__
        used: dict[str, object] = {}
        source: list[str] = []
        if module == "__main__" or not has_module:
            used = {name: function.__globals__[name] for name in _global_names(code) if name in function.__globals__}
            used["__package__"] = function.__globals__.get("__package__")
            source = linecache.getlines(code.co_filename)
        self.globals_used.update(used)
        names = ("__name__", "__qualname__", "__module__", "__doc__", "__defaults__", "__kwdefaults__", "__dict__")
        state = {name: getattr(function, name) for name in names}, used, source, _submodules(code, used)
        home = module if has_module or module == "__main__" else None
        cells = tuple(function.__closure__ or ())
        return _new_function, (_VERSION, marshal.dumps(code), home, cells), state, None, None, _fill_function


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _global_names(code: types.CodeType) -> list[str]:
    steps = (step for part in _nested(code) for step in dis.get_instructions(part))
    return [step.argval for step in steps if step.opname in ("LOAD_GLOBAL", "LOAD_NAME")]


def _submodules(code: types.CodeType, used: dict[str, object]) -> list[types.ModuleType]:
    """After `import xml.dom`, the global is `xml`, and importing only that would not bring `dom`."""
    names = {name for part in _nested(code) for name in part.co_names}
    packages = [value.__name__ + "." for value in used.values() if isinstance(value, types.ModuleType)]
    return [
        module
        for name, module in list(sys.modules.items())
        for package in packages
        if name.startswith(package) and names.issuperset(name.removeprefix(package).split("."))
    ]


def _new_function(version: str, code: bytes, home: str | None, cells: tuple[types.CellType, ...]) -> types.FunctionType:
    if version != _VERSION:
        raise ChuteError(
            f"Code from a script, a notebook or a closure needs an image with Python {version}. "
            "Use such an image, or move the code to the top level of a module."
        )
    namespace = vars(importlib.import_module(home)) if home else {"__builtins__": __builtins__}
    return types.FunctionType(marshal.loads(code), namespace, closure=cells)


def _fill_function(function: types.FunctionType, state: tuple[dict[str, object], dict[str, object], list[str], object]) -> None:
    attributes, used, source, _imported = state
    for name, value in attributes.items():
        setattr(function, name, value)
    function.__globals__.update(used)
    if source:
        # Lets a traceback quote a cell, which is in no file.
        filename = function.__code__.co_filename
        linecache.cache[filename] = (0, None, source, filename)


def _cell_content(cell: types.CellType) -> list[object]:
    try:
        return [cell.cell_contents]
    except ValueError:
        return []


def _new_cell() -> types.CellType:
    return types.CellType()


def _fill_cell(cell: types.CellType, content: list[object]) -> None:
    if content:
        cell.cell_contents = content[0]


def _new_mapping_proxy(content: dict[object, object]) -> object:
    return types.MappingProxyType(content)


def _new_cached_function(plain: Callable[..., object], parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(plain)
