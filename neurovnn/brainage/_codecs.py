"""Rules that turn an object into a tree of arrays and JSON values, and back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Codec:
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


PLAIN = Codec(lambda value: value, lambda saved: saved)


@dataclass(frozen=True)
class Field:
    """Where a key's value lives in the object.

    An `inline` field's own keys stand among its parent's. A field that is `left_out_if_none` has no
    key while it is None. Files of a format before `since` lack the key, and the attribute then
    keeps its default.
    """

    attribute: str
    codec: Codec = PLAIN
    inline: bool = False
    left_out_if_none: bool = False
    since: int = 1


def record(build: Callable[..., Any], /, **keys: str | Field) -> Codec:
    """Each keyword is a key in the file, and its value the attribute that the key holds."""
    fields = {key: Field(each) if isinstance(each, str) else each for key, each in keys.items()}

    def write(value: Any) -> dict[str, Any]:
        saved: dict[str, Any] = {}
        for key, field in fields.items():
            part = getattr(value, field.attribute)
            if part is not None or not field.left_out_if_none:
                written = field.codec.write(part)
                saved |= written if field.inline else {key: written}
        return saved

    def read(saved: dict[str, Any]) -> Any:
        parts = {
            field.attribute: field.codec.read(saved if field.inline else saved[key])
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


def either(kind: type, key: str, codec: Codec, otherwise: Codec) -> Codec:
    """`codec` for an instance of `kind`, which is known in the file by its `key`."""
    return Codec(
        lambda value: (codec if isinstance(value, kind) else otherwise).write(value),
        lambda saved: (codec if isinstance(saved, dict) and key in saved else otherwise).read(
            saved
        ),
    )
