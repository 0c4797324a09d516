"""Reading a store.

manifests/000042              a version: its parts, offsets and counts
parts/000040-5f1c9a0e7b3d2c41 named after the version that first needed it
archive/                      where evicted documents are, in files that the versions share
epochs/000003                 the lease of the last writer
erasures/                     the deleted documents that are being erased
forgotten/                    hashes of the ids that must never be fetched from a topic again
journal/                      events that were posted, until a version has them
refusals/                     why the learner has refused a request, until the command has read it
requests/                     what an operator has asked of the learner
"""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from stream_xml._arrays.parts import MODEL_PREFIX, Part
from stream_xml.errors import SnapshotError, UsageError
from stream_xml.snapshots.buckets import numbers_in, open_bucket
from stream_xml.snapshots.lease import Holder, last_holder
from stream_xml.snapshots.manifest import (
    Manifest,
    NewerFormatError,
    StoredPart,
    checksum,
    manifest_key,
    version_name,
)
from stream_xml.snapshots.packing import unpack

log = logging.getLogger(__name__)
_T = TypeVar("_T")


class Snapshot(NamedTuple):
    manifest: Manifest
    parts: dict[str, Part]

    @property
    def version(self) -> str:
        return self.manifest.version

    @property
    def state(self) -> dict[str, Any]:
        return self.manifest.state


class Verified(NamedTuple):
    version: str
    manifest: Manifest | None
    faults: list[str]  # empty if the version is sound


class Store:
    def __init__(self, location: str | Path) -> None:
        """`location` is a folder or `s3://bucket/prefix`. Nothing is written until something is published."""
        self.location = str(location)
        self.bucket = open_bucket(self.location)
        self.damage_found = 0  # how often this process has met a damaged file or version
        self.skipped: set[int] = set()  # the versions that failed to load

    def load(self, *, model_only: bool = False) -> Snapshot | None:
        """The newest snapshot whose checksums hold, or None if the store is empty."""
        return self.restore(lambda snapshot: snapshot, model_only=model_only)

    def restore(
        self,
        build: Callable[[Snapshot], _T],
        *,
        model_only: bool = False,
        after: str | None = None,
        cache: dict[str, bytes] | None = None,
    ) -> _T | None:
        """What `build` makes of the newest sound snapshot, or None if the store is empty.

        A snapshot that fails a checksum, or at which `build` raises `SnapshotError`, is passed over with a
        warning. `model_only` fetches just what predicting needs. `after` is a version that the caller has
        already, so that asking for a newer one costs only a listing. With a `cache` that the caller keeps,
        a part that has not changed since the last call is not fetched again.
        """
        while True:
            numbers, damage = self._candidates(after), {}
            result, fallback = None, after
            for number in reversed(numbers):
                try:
                    if not (manifest := self.manifest(number)).is_fence:
                        snapshot = self.read(manifest, model_only=model_only, cache=cache)
                        result, fallback = build(snapshot), manifest.version
                        break
                except NewerFormatError:
                    raise
                except SnapshotError as error:
                    damage[number] = self._damaged(number, error)
            if not damage or self._candidates(after) == numbers:  # else it may have been pruned meanwhile
                self._report(damage, fallback)
                return result

    def restore_version(
        self, version: str, build: Callable[[Snapshot], _T], *, model_only: bool = False
    ) -> _T:
        """The same for the one version that a user named."""
        kept = [name for name, _ in self.history()]
        if version.zfill(6) not in kept:
            listed = ", ".join(kept) or "none"
            raise UsageError(f'There is no version "{version}" in {self.location}. Those kept: {listed}.')
        try:
            return build(self.read(self.manifest(int(version)), model_only=model_only))
        except SnapshotError as error:
            raise SnapshotError(self._damaged(int(version), error)) from None

    def verify(self, build: Callable[[Snapshot], object]) -> Iterator[Verified]:
        """Reads every part of every version, newest first, and tries `build` on each that is whole."""
        for version, manifest in self.history():
            parts, faults = {}, []
            try:
                manifest = manifest or self.manifest(int(version))
                for name, part in manifest.parts.items():
                    try:
                        parts[name] = unpack(self._verified(name, part))
                    except SnapshotError as error:
                        faults.append(str(error))
                if faults and (rewritten := self._rewritten(manifest)):
                    (manifest, parts), faults = self.read(rewritten), []
                if not faults:
                    build(Snapshot(manifest, parts))
            except SnapshotError as error:
                faults.append(str(error))
            if not faults or int(version) in self.numbers():  # else a running learner has just pruned it
                yield Verified(version, manifest, faults)

    def history(self) -> Iterator[tuple[str, Manifest | None]]:
        """Each version, newest first, with its manifest unless that is damaged or missing."""
        for number in reversed(self.numbers()):
            try:
                if not (manifest := self.manifest(number)).is_fence:
                    yield manifest.version, manifest
            except NewerFormatError:
                raise
            except SnapshotError:
                yield version_name(number), None

    def newest(self) -> str | None:
        """The newest version, whether or not it is sound."""
        return next((version for version, _ in self.history()), None)

    def live_learner(self) -> Holder | None:
        holder = self.live_writer()
        return None if holder and holder.is_command else holder

    def live_writer(self) -> Holder | None:
        holder = last_holder(self.bucket)
        return holder if holder and holder.is_live else None

    def read(
        self, manifest: Manifest, *, model_only: bool = False, cache: dict[str, bytes] | None = None
    ) -> Snapshot:
        parts, fetched = {}, {}
        for name, part in manifest.parts.items():
            if name.startswith(MODEL_PREFIX) or not model_only:
                try:
                    data = (cache or {}).get(part.sha256) or self._verified(name, part)
                except SnapshotError:
                    if rewritten := self._rewritten(manifest):
                        return self.read(rewritten, model_only=model_only, cache=cache)
                    raise
                parts[name] = unpack(data)
                if cache is not None:
                    fetched[part.sha256] = data
        if cache is not None:
            cache.clear()
            cache.update(fetched)
        return Snapshot(manifest, parts)

    def part(self, manifest: Manifest, name: str) -> Part:
        return unpack(self._verified(name, manifest.parts[name]))

    def manifest(self, number: int) -> Manifest:
        if (data := self.bucket.read(manifest_key(number))) is None:
            raise SnapshotError("its manifest is missing")
        try:
            return Manifest.from_bytes(data)
        except NewerFormatError as error:
            raise NewerFormatError(
                f"Snapshot {version_name(number)} in {self.location} {error}. Upgrade stream-xml."
            ) from None

    def numbers(self) -> list[int]:
        """The numbers that should have a manifest. The lease lists them, so a deleted one is noticed."""
        holder = last_holder(self.bucket)
        return sorted({*numbers_in(self.bucket, "manifests"), *(holder.kept if holder else ())})

    def _candidates(self, after: str | None) -> list[int]:
        if after is None:
            return self.numbers()
        newer = (number for number in numbers_in(self.bucket, "manifests") if number > int(after))
        return [number for number in newer if number not in self.skipped]

    def _rewritten(self, manifest: Manifest) -> Manifest | None:
        """The version as it is now, if documents have been erased from it meanwhile."""
        with suppress(SnapshotError):
            now = self.manifest(manifest.number)
            parts = {name: part for name, part in now.parts.items() if name in manifest.parts}
            if parts != manifest.parts:
                return replace(now, parts=parts)
        return None

    def _verified(self, name: str, part: StoredPart) -> bytes:
        data = self.bucket.read(part.key)
        if data is None or checksum(data) != part.sha256:
            fault = "is missing" if data is None else "fails its checksum"
            raise SnapshotError(f'its part "{name}" ({part.key}) {fault}')
        return data

    def _damaged(self, number: int, error: SnapshotError) -> str:
        return f"Snapshot {version_name(number)} in {self.location} is DAMAGED: {str(error).rstrip('.')}."

    def _report(self, damage: dict[int, str], fallback: str | None) -> None:
        for number, message in damage.items():
            if fallback is None:
                raise SnapshotError(
                    f"{message} No whole snapshot is left. Restore a backup, or start a new store."
                )
            if number not in self.skipped:
                self.skipped.add(number)
                self.damage_found += 1
                log.warning(
                    "%s Using the older snapshot %s instead, without what was learned after it.",
                    message,
                    fallback,
                )
