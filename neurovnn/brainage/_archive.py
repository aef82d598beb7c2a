"""A tree of arrays and JSON values in one checksummed safetensors file."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from neurovnn.exceptions import InputError

_ARRAY = "$array"


def write_archive(tree: dict[str, Any], path: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    text = json.dumps(_split(tree, "", arrays))
    metadata = {"neurovnn": text, "sha256": _checksum(text, arrays)}
    path.write_bytes(safetensors.numpy.save(arrays, metadata))


def read_archive(path: Path, newest_format: int) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"{path} is not a file. Give a model written by fit, or 'reference'.")
    try:
        with safetensors.safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if "neurovnn" not in metadata:
                raise InputError(f"{path} is a safetensors file, but not a neurovnn model.")
            header = json.loads(metadata["neurovnn"])
            if header["format_version"] > newest_format:
                raise InputError(
                    f"{path} has model format {header['format_version']}, which is newer than the "
                    f"{newest_format} that this neurovnn reads. Upgrade neurovnn."
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except InputError:
        raise
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a neurovnn model: {error}") from error
    if metadata.get("sha256") != _checksum(metadata["neurovnn"], arrays):
        raise InputError(f"{path} is damaged: its checksum does not match. Copy or fit it again.")
    return _join(header, arrays)


def _checksum(text: str, arrays: dict[str, np.ndarray]) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.name} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _split(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = np.array(value, order="C")
        return {_ARRAY: name}
    if isinstance(value, dict):
        return {key: _split(item, f"{name}/{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_split(item, f"{name}/{at}", arrays) for at, item in enumerate(value)]
    return value.item() if isinstance(value, np.generic) else value


def _join(value: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(value, dict):
        if _ARRAY in value:
            return arrays[value[_ARRAY]]
        return {key: _join(item, arrays) for key, item in value.items()}
    return [_join(item, arrays) for item in value] if isinstance(value, list) else value
