"""Names for the kinds of array that pass between packages."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Samples = NDArray[np.float32]
"""EEG in µV, in single precision to halve the memory."""
Indices = NDArray[np.intp]
Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]
