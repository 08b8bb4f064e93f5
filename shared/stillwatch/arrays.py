"""The array types that the numerical code passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]
"""(height, width, 3) in blue, green, red order, or (height, width) where it is called gray."""

Floats = NDArray[np.float32]

Arrays = dict[str, NDArray[Any]]
"""Named arrays of numbers or strings: what services exchange on a recognizer's behalf."""
