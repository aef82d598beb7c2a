"""The settings file: a regressor's name and settings, as `tune` writes them."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from sklearn.base import BaseEstimator

from neurovnn._messages import PathLike
from neurovnn.exceptions import InputError
from neurovnn.models import class_name, describe_settings, make_regressor


@dataclass(frozen=True)
class Settings:
    """A name that ``--model`` takes, and that regressor's arguments as JSON values."""

    model: str = "vnn"
    values: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, regressor: BaseEstimator) -> Self:
        """Describe one of the package's regressors by how it differs from the default."""
        if (model := class_name(regressor)) is None:
            kind = type(regressor).__name__
            raise InputError(f"A settings file can name only neurovnn's regressors, not {kind}.")
        usual, own = describe_settings(make_regressor(model, {})), describe_settings(regressor)
        return cls(model, {name: value for name, value in own.items() if value != usual[name]})

    def build(self, random_state: int | None = 0) -> BaseEstimator:
        """An unfitted regressor, seeded with `random_state` unless the settings hold a seed."""
        return seeded(make_regressor(self.model, self.values), random_state)

    def to_json(self) -> str:
        """The text of the file. The device belongs to the machine, and is left out."""
        values = {name: value for name, value in self.values.items() if name != "device"}
        return json.dumps({"model": self.model} | values, indent=2) + "\n"


def read_settings(path: PathLike, model: str | None = None) -> Settings:
    """Read a settings file, such as `Tuning.save` and ``neurovnn tune`` write.

    Parameters
    ----------
    path : path
        A JSON file of settings by name. Its key ``model`` names the regressor.
    model : str, optional
        The regressor that the file must be for. It is "vnn" if neither names one.

    Returns
    -------
    Settings
        Its `build` method gives the unfitted regressor.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "settings.json")
    ...     _ = path.write_text('{"model": "pnn", "taps": 3}')
    ...     read_settings(path)
    Settings(model='pnn', values={'taps': 3})
    """
    try:
        values = json.loads(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    if not isinstance(values, dict):
        raise InputError(f'{path} must hold settings by name, such as {{"widths": [32, 32]}}.')
    named = values.pop("model", None)
    if None not in (named, model) and named != model:
        raise InputError(f"{path} is for the model {named}, not for {model}.")
    return Settings(model or named or "vnn", values)


def seeded(regressor: BaseEstimator, random_state: int | None) -> BaseEstimator:
    """Give a regressor a seed, in place, if it takes one and has none."""
    if regressor.get_params().get("random_state", 0) is None:
        regressor.set_params(random_state=random_state)
    return regressor
