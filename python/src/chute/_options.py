"""The decorator's options, and the request that they give."""

import os
import sys
from collections.abc import Mapping
from typing import Any, TypedDict


class Options(TypedDict, total=False):
    """The fields of a request, in snake case. Those of `resources` may also be given by themselves."""

    name: str
    key: str
    image: str
    python: str
    workdir: str | os.PathLike[str] | None
    env: Mapping[str, str]
    secrets: Mapping[str, str]
    inputs: Mapping[str, str]
    outputs: Mapping[str, str]
    reuse_outputs: bool
    staging: str
    resources: Mapping[str, object]
    size: str
    cpu: float | str
    memory: str
    disk: str
    accelerator: str
    spot: bool
    targets: list[str]
    queue: str
    priority: int
    after: list[str]
    timeout: str
    start_deadline: str
    retry: Mapping[str, object]
    pack: int | Mapping[str, object] | None
    batch: Mapping[str, object]
    gke: Mapping[str, object]
    labels: Mapping[str, str]


_RESOURCES = ("size", "cpu", "memory", "disk", "accelerator", "spot")
_FIELD_NAMES = {"reuse_outputs": "reuseOutputs", "start_deadline": "startDeadline"}
_DEFAULT_PACK_SIZE = 200


def check(options: Options) -> None:
    """Refuses unknown names. The values are for Chute to judge."""
    for name in options:
        if name not in Options.__annotations__:
            raise TypeError(f"a function has no option {name!r}; it has {', '.join(sorted(Options.__annotations__))}")


def request_fields(options: Options, calls: int) -> dict[str, Any]:
    """Returns the fields that the options give to each of so many calls. `python` and `workdir` are left to the caller."""
    fields: dict[str, Any] = {"image": f"python:{sys.version_info.major}.{sys.version_info.minor}"}
    resources = dict(options.get("resources", {}))
    for name, value in options.items():
        if name in _RESOURCES:
            resources[name] = value
        elif name not in ("python", "workdir", "pack"):
            fields[_FIELD_NAMES.get(name, name)] = value
    fields["resources"] = resources
    if not options.get("inputs") and not options.get("outputs"):
        # Only the pickles move, and the agent copies those with checksums.
        fields.setdefault("staging", "copy")

    pack = options.get("pack")
    if isinstance(pack, Mapping):
        fields["pack"] = dict(pack)
    elif pack:
        fields["pack"] = {} if pack is True else {"size": pack}
    if "pack" in fields and calls > 1:
        # A pack that cannot fill would wait for more.
        size = fields["pack"].get("size", _DEFAULT_PACK_SIZE)
        fields["pack"]["size"] = min(size, calls) if isinstance(size, int) else size
    return fields
