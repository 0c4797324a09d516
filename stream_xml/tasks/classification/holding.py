"""Makes the calls of kernels cheap, where they come one document at a time."""

from typing import Generic, TypeVar

from stream_xml._kernels.compiler import hold

Arrays = TypeVar("Arrays", bound=tuple[object, ...])
_WORTH_HOLDING = 16  # uses in a row; holding costs about as much as those do


class Holder(Generic[Arrays]):
    """Gives a named tuple back, or its stand-in once it has been the same for a while."""

    def __init__(self) -> None:
        self._pair: tuple[Arrays, Arrays] | None = None  # one value, since threads share it
        self._uses = 0

    def __call__(self, arrays: Arrays) -> Arrays:
        pair = self._pair
        if pair is None or pair[0] is not arrays:
            self._pair, self._uses = (arrays, arrays), 0
            return arrays
        self._uses += 1
        if self._uses == _WORTH_HOLDING:
            self._pair = arrays, hold(arrays)
        return pair[1]
