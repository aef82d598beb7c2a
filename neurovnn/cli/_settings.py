"""The options that choose a regressor and its settings."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from neurovnn.cli._data import Repeated, parse_pairs
from neurovnn.exceptions import InputError

if TYPE_CHECKING:
    from sklearn.base import BaseEstimator

    from neurovnn.evaluation import Settings

Controls = Annotated[str | None, Parameter(help="The controls' label in the group column, or A,B.")]
Device = Annotated[str, Parameter(help="Where the networks run: auto, cpu, cuda, cuda:N or mps.")]
Volumes = Annotated[
    bool,
    Parameter(
        negative="",
        help="Use subcortical volumes beside thickness. A model file knows whether it does.",
    ),
]
ModelPath = Annotated[str, Parameter(help="A model file, or 'reference' for the reference model.")]


@Parameter(name="*", group="The age network")
@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    model: Repeated[str] = field(default_factory=list)
    """vnn (the default), published, monotone, pnn, sparse, fair, robust, scattering or pca."""
    settings: Path | None = None
    """JSON file of settings, as tune writes it."""
    set: Repeated[str] = field(default_factory=list)
    """NAME=VALUE for one setting, such as region_bias=false or widths=32,32. Can be repeated."""
    device: str | None = None
    """Where the networks run: auto, cpu, cuda, cuda:N or mps."""
    seed: int = 0
    """Seeds the folds and the networks."""

    def inputs(self) -> list[Path]:
        """The settings file, and the trials that led to it."""
        from neurovnn.evaluation import trials_path

        return [] if self.settings is None else [self.settings, trials_path(self.settings)]

    def set_values(self) -> dict[str, Any]:
        """The settings that --set names."""
        pairs = parse_pairs("--set", self.set)
        return {key.replace("-", "_"): _parse_value(key, text) for key, text in pairs.items()}

    def chosen(self) -> "Settings":
        """The model and its settings. A flag overrules --set, which overrules the file."""
        from neurovnn.evaluation import Settings, read_settings

        if len(set(self.model)) > 1:
            raise InputError("Give --model once. Only neurovnn evaluate takes several.")
        name = next(iter(self.model), None)
        base = Settings(name or "vnn")
        if self.settings is not None:
            base = read_settings(self.settings, name)
        return self._on_device(Settings(base.model, base.values | self.set_values()))

    def build(self) -> "BaseEstimator":
        return self.chosen().build(self.seed)

    def build_each(self) -> "dict[str, BaseEstimator]":
        """A setting goes to each model that has it, and the file's to the model that it is for."""
        from neurovnn.evaluation import Settings, read_settings

        tuned = Settings(self.model[0]) if self.settings is None else read_settings(self.settings)
        if tuned.model not in self.model:
            raise InputError(f"{self.settings} is for {tuned.model}, which no --model names.")
        given, known = self.set_values(), {m: Settings(m).build().get_params() for m in self.model}
        for key in given:
            if not any(key in settings for settings in known.values()):
                raise InputError(f"None of {', '.join(known)} has the setting {key}.")
        models = {}
        for name, settings in known.items():
            values = {key: value for key, value in given.items() if key in settings}
            base = tuned.values if name == tuned.model else {}
            models[name] = self._on_device(Settings(name, base | values)).build(self.seed)
        return models

    def atrophy_network(self) -> "BaseEstimator | bool":
        """`BrainAgeModel`'s `atrophy`, on --device even if the age is no network's work."""
        from neurovnn.models import MonotoneVNNRegressor

        return self.device is None or MonotoneVNNRegressor(
            device=self.device, random_state=self.seed
        )

    def _on_device(self, settings: "Settings") -> "Settings":
        if self.device is None or "device" not in settings.build().get_params():
            return settings
        return replace(settings, values=settings.values | {"device": self.device})


DEFAULT_MODEL_OPTIONS = ModelOptions()


def model_inputs(model: str) -> list[Path]:
    """A model's file and its folds file. The bundled model has neither."""
    from neurovnn.brainage import folds_path

    return [] if model == "reference" else [Path(model), folds_path(model)]


def _parse_value(key: str, text: str) -> Any:
    if (key, text) == ("graph", "none"):
        return text
    listed = ("," in text or key == "widths") and not text.startswith("[")
    try:
        return json.loads(f"[{text}]" if listed else text.lower().replace("none", "null"))
    except ValueError:
        return text
