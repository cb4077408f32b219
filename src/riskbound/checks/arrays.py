"""Turn tensors, and whatever else acts as an array, into NumPy arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

EPSILON = float(np.finfo(np.float64).eps)


def as_array(values: Any) -> NDArray[Any]:
    """Return `values` as `numpy.asanyarray` would. The result may share memory with them.

    It also takes PyTorch tensors that need gradients or lie on another device, and lists of them.
    Types that NumPy lacks, such as bfloat16, become float32, which holds them exactly.
    """
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(values, torch.Tensor):
        is_short = values.is_floating_point() and values.element_size() < 4
        return np.asarray((values.float() if is_short else values).to_dense().numpy(force=True))
    try:
        array: NDArray[Any] = np.asanyarray(values)
    except (RuntimeError, TypeError):
        if not isinstance(values, list | tuple):
            raise
        return np.array([as_array(value) for value in values])
    # The short floats of JAX and TensorFlow are opaque to NumPy.
    is_short = array.dtype.kind == "V" and np.can_cast(array.dtype, np.float32)
    return array.astype(np.float32) if is_short else array
