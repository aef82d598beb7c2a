"""The arguments that several commands take, each with its help."""

from pathlib import Path
from typing import Annotated, TypeVar

from cyclopts import Parameter

_Value = TypeVar("_Value")
Repeated = Annotated[list[_Value], Parameter(show_default=False)]
Switch = Annotated[bool, Parameter(negative="")]

Data = Annotated[
    Path, Parameter(help="Thickness files or folders, a manifest, or the name of a fetched cohort.")
]
ModelPath = Annotated[str, Parameter(help="A model file, or 'reference' for the reference model.")]
Force = Annotated[Switch, Parameter(help="Replace existing output.")]
Controls = Annotated[str | None, Parameter(help="The controls' label in the group column, or A,B.")]
Device = Annotated[str, Parameter(help="Where the networks run: auto, cpu, cuda, cuda:N or mps.")]
Age = Annotated[float | None, Parameter(help="The age in years, when the data are of one person.")]
Site = Annotated[
    str | None,
    Parameter(help="The site of scans that have none, for a model calibrated to several."),
]
Folds = Annotated[
    Path | None,
    Parameter(help="The folds file that fit wrote, if it is no longer beside the model."),
]
Volumes = Annotated[
    Switch,
    Parameter(help="Use subcortical volumes beside thickness. A model file knows whether it does."),
]
