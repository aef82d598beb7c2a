from ._pca import PCARegressor as PCARegressor
from ._vnn import VNNRegressor as VNNRegressor
