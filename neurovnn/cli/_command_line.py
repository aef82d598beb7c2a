"""Writing a command's arguments out again, for the record on a page."""

import dataclasses
import inspect
from collections.abc import Callable, Iterator, Mapping
from typing import Any


def flag_words(command: Callable[..., None], given: Mapping[str, Any]) -> Iterator[str]:
    """The flags that give `command` these keyword arguments. Defaults are left out."""
    for name, parameter in inspect.signature(command).parameters.items():
        if parameter.kind is parameter.KEYWORD_ONLY:
            yield from _flags(name, given[name], parameter.default)


def _flags(name: str, value: Any, default: Any) -> Iterator[str]:
    flag = name.replace("_", "-")
    if dataclasses.is_dataclass(value):
        for field in dataclasses.fields(value):
            yield from _flags(field.name, getattr(value, field.name), getattr(default, field.name))
    elif value != default and isinstance(value, bool):
        yield f"--{flag}" if value else f"--no-{flag}"
    elif value != default:
        for each in map(str, value if isinstance(value, list) else [value]):
            yield from [f"--{flag}={each}"] if each.startswith("-") else [f"--{flag}", each]
