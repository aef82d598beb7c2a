"""The options that choose a regressor and its settings."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from neurovnn.cli._data import parse_pairs
from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

Controls = Annotated[str | None, Parameter(help="The controls' label in the group column.")]
ModelPath = Annotated[str, Parameter(help="A model file, or 'reference' for the bundled one.")]


@Parameter(name="*", group="The regressor")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: str | None = None
    """vnn (the default), published, pnn, sparse, fair, robust, scattering or pca."""
    settings: Path | None = None
    """JSON file of settings, as tune writes it."""
    set: list[str] = field(default_factory=list)
    """NAME=VALUE for one setting, such as region_bias=false or widths=32,32. Can be repeated."""
    region_bias: bool | None = None
    """Give each region its own bias and gain; the default network does."""
    device: str | None = None
    """auto, cpu, cuda, cuda:N or mps."""
    seed: int = 0
    """Seeds the folds and the regressor."""

    def chosen(self) -> tuple[str, dict[str, Any]]:
        """The model's name, and the settings that were given for it."""
        settings = {} if self.settings is None else _read_settings(self.settings)
        name = settings.pop("model", None)
        if None not in (name, self.model) and name != self.model:
            raise InputError(f"{self.settings} is for the model {name}, not for {self.model}.")
        for key, text in parse_pairs("--set", self.set).items():
            settings[key.replace("-", "_")] = _parse_value(key, text)
        flags = {"region_bias": self.region_bias, "device": self.device}
        settings |= {key: value for key, value in flags.items() if value is not None}
        return self.model or name or "vnn", settings

    def build(self) -> "BaseEstimator":
        from neurovnn.models import make_regressor

        regressor = make_regressor(*self.chosen())
        if regressor.get_params().get("random_state", 0) is None:
            regressor.set_params(random_state=self.seed)
        return regressor


DEFAULT_MODEL_OPTIONS = ModelOptions()


def _read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}") from error
    if not isinstance(settings, dict):
        raise InputError(f'{path} must hold settings by name, such as {{"widths": [32, 32]}}.')
    return settings


def _parse_value(key: str, text: str) -> Any:
    if (key, text) == ("graph", "none"):
        return text
    listed = ("," in text or key == "widths") and not text.startswith("[")
    try:
        return json.loads(f"[{text}]" if listed else text.lower().replace("none", "null"))
    except ValueError:
        return text
