"""Rules that turn an object into a tree of arrays and JSON values, and back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Codec:
    """How a value is written and read, and how it stands in a `record`.

    `attribute` names it in the object, if its key does not. The keys of an `inline` one stand among
    its parent's. One that is `left_out_if_none` has no key while it is None. Files of a format
    before `since` lack the key, and the attribute then keeps its default.
    """

    write: Callable[[Any], Any]
    read: Callable[[Any], Any]
    attribute: str | None = None
    inline: bool = False
    left_out_if_none: bool = False
    since: int = 1


PLAIN = Codec(lambda value: value, lambda saved: saved)
UNLESS_NONE = replace(PLAIN, left_out_if_none=True)


def held_in(attribute: str, codec: Codec = PLAIN, *, inline: bool = False) -> Codec:
    return replace(codec, attribute=attribute, inline=inline)


def since(version: int, codec: Codec = PLAIN) -> Codec:
    return replace(codec, since=version)


def record(build: Callable[..., Any], /, *plain: str, **others: Codec) -> Codec:
    """An object, by the keys that it has in the file."""
    fields = dict.fromkeys(plain, PLAIN) | others

    def write(value: Any) -> dict[str, Any]:
        saved: dict[str, Any] = {}
        for key, field in fields.items():
            part = getattr(value, field.attribute or key)
            if part is not None or not field.left_out_if_none:
                saved |= field.write(part) if field.inline else {key: field.write(part)}
        return saved

    def read(saved: dict[str, Any]) -> Any:
        parts = {
            field.attribute or key: field.read(saved if field.inline else saved[key])
            for key, field in fields.items()
            if key in saved or not (field.left_out_if_none or field.since > 1)
        }
        return build(**parts)

    return Codec(write, read)


def listed(codec: Codec = PLAIN) -> Codec:
    """A tuple, saved as a list."""
    return Codec(
        lambda values: [codec.write(each) for each in values],
        lambda saved: tuple(codec.read(each) for each in saved),
    )


def named(codec: Codec) -> Codec:
    """A mapping, saved as pairs: its names are the user's, so they are never keys of the file."""
    return Codec(
        lambda values: [[name, codec.write(each)] for name, each in values.items()],
        lambda saved: {name: codec.read(each) for name, each in saved},
    )


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.write(value),
        lambda saved: None if saved is None else codec.read(saved),
    )


def array_or(kind: Any) -> Codec:
    """A plain array, or a named tuple of this `kind`."""
    return Codec(
        lambda value: value._asdict() if isinstance(value, kind) else value,
        lambda saved: kind(**saved) if isinstance(saved, dict) else saved,
    )
