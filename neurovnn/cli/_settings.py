"""The options that choose a regressor and its settings."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from neurovnn import evaluation, models
from neurovnn.cli._data import parse_pairs
from neurovnn.cli._flags import Repeated
from neurovnn.exceptions import InputError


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
        return [self.settings, evaluation.trials_path(self.settings)] if self.settings else []

    def set_values(self) -> dict[str, Any]:
        """The settings that --set names."""
        pairs = parse_pairs("--set", self.set)
        return {key.replace("-", "_"): _parse_value(key, text) for key, text in pairs.items()}

    def chosen(self) -> "evaluation.Settings":
        if len(set(self.model)) > 1:
            raise InputError("Give --model once. Only neurovnn evaluate takes several.")
        name = next(iter(self.model), None)
        base = evaluation.Settings(name or "vnn")
        if self.settings is not None:
            base = evaluation.read_settings(self.settings, name)
        return self._overruled(base, self.set_values())

    def build(self) -> Any:
        return self.chosen().build(self.seed)

    def build_each(self) -> dict[str, Any]:
        """A setting goes to each model that has it, and the file's to the model that it is for."""
        bases = {name: evaluation.Settings(name) for name in self.model}
        if self.settings is not None:
            if (tuned := evaluation.read_settings(self.settings)).model not in bases:
                raise InputError(f"{self.settings} is for {tuned.model}, which no --model names.")
            bases[tuned.model] = tuned
        given = self.set_values()
        built, unused = {}, set(given)
        for name, base in bases.items():
            known = base.build().get_params()
            own = {key: value for key, value in given.items() if key in known}
            built[name], unused = self._overruled(base, own).build(self.seed), unused - own.keys()
        if unused:
            raise InputError(f"None of {', '.join(bases)} has the setting {min(unused)}.")
        return built

    def atrophy_network(self) -> Any:
        """`BrainAgeModel`'s `atrophy`, on --device even if the age is no network's work."""
        device, seed = self.device, self.seed
        return device is None or models.MonotoneVNNRegressor(device=device, random_state=seed)

    def _overruled(self, base: "evaluation.Settings", own: dict[str, Any]) -> "evaluation.Settings":
        """A flag overrules --set, which overrules the file."""
        settings = replace(base, values=base.values | own)
        if self.device is None or "device" not in settings.build().get_params():
            return settings
        return replace(settings, values=settings.values | {"device": self.device})


MODEL_OPTIONS = ModelOptions()


def _parse_value(key: str, text: str) -> Any:
    if (key, text) == ("graph", "none"):
        return text
    listed = ("," in text or key == "widths") and not text.startswith("[")
    try:
        return json.loads(f"[{text}]" if listed else text.lower().replace("none", "null"))
    except ValueError:
        return text
