"""Weights with fewer digits, which a snapshot stores in half the room."""

import numpy as np

from stream_xml._arrays.types import Floats


def round_weights(weights: Floats) -> None:
    """To 8 significant bits, as in bfloat16, and in place. Pages that hold only zeros are not written.

    >>> round_weights(weights := np.float32([0, 1 / 3, -100.2]))
    >>> weights.tolist()
    [0.0, 0.333984375, -100.0]
    """
    bits = weights.view(np.uint32)
    is_long = bits.astype(np.uint16) != 0
    np.add(bits, 1 << 15, out=bits, where=is_long)
    np.bitwise_and(bits, 0xFFFF0000, out=bits, where=is_long)
