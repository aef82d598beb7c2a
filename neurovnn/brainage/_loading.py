"""Opening a model file, or the bundled model."""

from importlib.resources import as_file, files
from pathlib import Path

from neurovnn._messages import PathLike
from neurovnn._version import __version__
from neurovnn.brainage._archive import read_archive
from neurovnn.brainage._folds_file import KnownFolds
from neurovnn.brainage._model import BrainAgeModel, FileVersions
from neurovnn.brainage._schema import FORMAT_VERSION, from_tree
from neurovnn.exceptions import InputError
from neurovnn.models import NetworkRegressor
from neurovnn.nn import resolve_device

REFERENCE = "reference"


def reference_file(volumes: bool) -> str:
    return f"data/reference{'-volumes' if volumes else ''}.safetensors"


def load_model(path: PathLike, device: str = "auto", *, volumes: bool = False) -> BrainAgeModel:
    """Open a model file. No code in it is run.

    Parameters
    ----------
    path : path or "reference"
        A file that `BrainAgeModel.save` wrote, or the bundled model.
    device : {"auto", "cpu", "cuda", "cuda:N", "mps"}
        Where the networks run. "auto" takes a CUDA device if there is one.
    volumes : bool
        Take the bundled model that reads subcortical volumes too. A file says what it reads.

    Returns
    -------
    BrainAgeModel

    Raises
    ------
    InputError
        If the file is damaged, is not a model, or has a newer format than this release reads.

    Examples
    --------
    >>> import neurovnn as nv
    >>> nv.load_model("reference", device="cpu").atlas.name
    'desikan'
    """
    resolve_device(device, n_values=0)
    if path == REFERENCE:
        with as_file(files("neurovnn.brainage") / reference_file(volumes)) as bundled:
            return load_model(bundled, device)
    path = Path(path).expanduser()
    tree = read_archive(path, FORMAT_VERSION)
    try:
        fitted = from_tree(tree)
    except (KeyError, TypeError) as error:
        raise InputError(
            f"{path} holds something that this neurovnn, {__version__}, does not know: {error}. "
            f"It was written by {tree.get('package_version')}; upgrade neurovnn."
        ) from error
    if volumes and not fitted.settings.volumes:
        raise InputError(f"{path} was fitted on thickness alone. Fit it again to use volumes.")
    for network in (*fitted.networks, *(fitted.atrophy.networks if fitted.atrophy else ())):
        if isinstance(network.regressor, NetworkRegressor):
            network.regressor.set_params(device=device)
    versions = FileVersions(tree["format_version"], tree["package_version"])
    return BrainAgeModel.from_parts(fitted, KnownFolds.beside(path, fitted), versions)
