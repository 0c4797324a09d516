"""The saved form of the retained documents and their answers: immutable parts, cut by serial number."""

from collections.abc import Callable

from stream_xml._arrays.parts import Part, Parts

SERIALS = 8192  # in a segment


def part_name(prefix: str, number: int) -> str:
    return f"{prefix}{number:012}"


def numbered(prefix: str, parts: Parts) -> dict[int, Part]:
    return {int(name.removeprefix(prefix)): part for name, part in parts.items() if name.startswith(prefix)}


class Segments:
    """A segment is made again only after a change, so snapshots share all the others."""

    def __init__(self, prefix: str, parts: Parts, last_serial: int = 0) -> None:
        self._prefix = prefix
        self._last_serial = last_serial  # that the segments know of
        self._parts: dict[int, Part | None] = {**numbered(prefix, parts)}

    def invalidate(self, serial: int) -> None:
        self._parts[serial // SERIALS] = None

    def stored(self) -> list[Part]:
        """Those that are current, oldest first."""
        return [part for _, part in sorted(self._parts.items()) if part]

    def to_parts(self, last_serial: int, make: Callable[[range], Part | None]) -> Parts:
        """`make` gives the segment of some serial numbers, or None if it would be empty."""
        if last_serial > self._last_serial:
            self._parts |= dict.fromkeys(
                range((self._last_serial + 1) // SERIALS, last_serial // SERIALS + 1)
            )
            self._last_serial = last_serial
        current = {
            number: made
            for number, part in sorted(self._parts.items())
            if (made := part or make(range(number * SERIALS, (number + 1) * SERIALS)))
        }
        self._parts = {**current}
        return {part_name(self._prefix, number): part for number, part in current.items()}
