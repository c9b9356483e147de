"""Pickles a class by value. It is made empty, and then gets its attributes one by one."""

import abc
import collections
import dataclasses
import enum
import sys
import types
import weakref
from typing import TypedDict, is_typeddict

# Python makes these anew with each class.
_MACHINERY = ("__dict__", "__weakref__", "__slotnames__", "_abc_impl")

# Unpickling an instance needs these, and any other method may use a global that holds instances.
_NEEDED_FIRST = ("__hash__", "__setstate__", "__dataclass_fields__")

# The function and its arguments are separate pickles, and must agree on a class. So each has a key, which is the same in
# every run of a script: its name, and how many classes of that name were sent before.
_keys: weakref.WeakKeyDictionary[type, str] = weakref.WeakKeyDictionary()
_sent: collections.Counter[str] = collections.Counter()
_restored: dict[str, type] = {}


@dataclasses.dataclass
class _Assignment:
    """Sets an attribute at the moment that it is unpickled."""

    owner: object
    name: str
    value: object

    def __reduce__(self) -> tuple[object, ...]:
        return setattr, (self.owner, self.name, self.value)


def reduce(cls: type, has_its_name: bool) -> tuple[object, ...]:
    """A class that has its name here gets it in the job too, so that its instances can be pickled back."""
    body: dict[str, object] = {"__module__": cls.__module__, "__qualname__": cls.__qualname__}
    attributes = {
        name: value
        for name, value in vars(cls).items()
        if name not in _MACHINERY and not isinstance(value, types.MemberDescriptorType)
    }
    # These take effect while the class is made.
    body |= {name: attributes.pop(name) for name in ("__slots__", "__orig_bases__") if name in attributes}
    members: dict[str, enum.Enum] = {}
    if isinstance(cls, enum.EnumMeta):
        members = dict(cls.__members__)
        body |= {name: member.value for name, member in members.items()}
        attributes = {name: value for name, value in attributes.items() if name not in members and not _is_enum_own(name, value)}
    elif "__hash__" in attributes:
        # To hash an instance too early is then an error, and not a key that can never be found.
        body["__hash__"] = None
    assignments = _assign_to_members(members) + [_Assignment(cls, name, attributes[name]) for name in _in_order(cls, attributes)]

    outermost, is_nested, _ = cls.__qualname__.partition(".")
    enclosing = getattr(sys.modules[cls.__module__], outermost) if has_its_name and is_nested else None
    # A TypedDict shows dict as its base, and refuses to be made from that.
    bases = (TypedDict,) if is_typeddict(cls) else cls.__bases__
    arguments = _key(cls), type(cls), cls.__name__, bases, body, has_its_name and not is_nested
    return _new_class, arguments, (assignments, enclosing), None, None, _finish_class


def _key(cls: type) -> str:
    if cls not in _keys:
        name = f"{cls.__module__}.{cls.__qualname__}"
        _keys[cls] = f"{name}#{_sent[name]}"
        _sent[name] += 1
    return _keys[cls]


def _is_enum_own(name: str, value: object) -> bool:
    return name.startswith("_") and (name == "__new__" or getattr(value, "__module__", None) != "__main__")


def _assign_to_members(members: dict[str, enum.Enum]) -> list[_Assignment]:
    """Carries what an enum's own `__new__` or `__init__` has set, since neither runs again."""
    return [
        _Assignment(member, name, value)
        for member in members.values()
        for name, value in vars(member).items()
        if not (name.startswith("_") and name.endswith("_"))
    ]


def _in_order(cls: type, attributes: dict[str, object]) -> list[str]:
    """Puts first what unpickling needs, and then the attributes that its methods name, even inherited ones."""
    methods = [getattr(cls, name, None) for name in _NEEDED_FIRST]
    named = {name for method in methods if isinstance(method, types.FunctionType) for name in method.__code__.co_names}
    return sorted(attributes, key=lambda name: (name not in _NEEDED_FIRST, name not in named))


def _new_class(key: str, metaclass: type, name: str, bases: tuple[type, ...], body: dict[str, object], is_global: bool) -> type:
    def fill(namespace: dict[str, object]) -> None:
        for attribute, value in body.items():
            namespace[attribute] = value  # An enum's namespace must see each assignment.

    if key not in _restored:
        _restored[key] = types.new_class(name, bases, {"metaclass": metaclass}, fill)
        if is_global:
            setattr(sys.modules["__main__"], name, _restored[key])
    return _restored[key]


def _finish_class(cls: type, _already_applied: object) -> None:
    abc.update_abstractmethods(cls)
