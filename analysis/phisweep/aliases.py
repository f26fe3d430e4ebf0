"""Names for the types that recur."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Json = dict[str, Any]
PathLike = str | os.PathLike[str]
