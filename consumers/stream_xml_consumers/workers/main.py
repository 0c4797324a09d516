"""The process of one rebuild or distillation. It writes the result, or the cause of failure."""

import logging
import os
import pickle
import re
import sys
import threading
from contextlib import suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
# A container's limit, its statistics, and the line there that counts what is in use: in cgroup v2, then v1.
_MEMORY_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)
_NO_LIMIT = 2**60  # v1 writes a number above this where v2 writes "max"
_SHARE_OF_FREE_MEMORY = 0.85


def main(threads: int, megabytes: int, cluster: str | None = None) -> None:
    results = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get into the result
    logging.getLogger("stream_xml.compiling").disabled = True  # it would be a bare line in the service's log
    _lower_priority()

    from stream_xml.errors import StreamXmlError
    from stream_xml.rebuild.inputs import RebuildInput
    from stream_xml.rebuild.result import Rebuilt
    from stream_xml_consumers.workers.cluster import using_cluster

    result: object
    try:
        _limit_memory(megabytes)
        given = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_end_with_the_service, daemon=True).start()
        if isinstance(given, RebuildInput):
            with using_cluster(cluster):
                rebuilt = Rebuilt.run(given, threads)
            rebuilt.warm_up()  # so that the service finds the kernels compiled
            result = rebuilt.to_parts()
        else:
            result = given.run()
    except MemoryError:
        result = "It ran out of memory. Retain fewer documents, or give it more."
    except StreamXmlError as error:
        result = str(error)
    except Exception as error:
        result = f"{type(error).__name__}: {error}."
    with suppress(BrokenPipeError), results:
        pickle.dump(result, results, protocol=5)


def _lower_priority() -> None:
    """The service comes first, for the processor and when memory runs out."""
    if os.name == "posix":
        os.nice(10)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _limit_memory(megabytes: int) -> None:
    """Kubernetes kills a whole container that passes its limit, so by default the worker stays below it."""
    if sys.platform != "linux" or (room := megabytes << 20 or container_room(_CGROUP)) is None:
        return
    import resource  # only Unix has it

    with suppress(OSError, ValueError):
        limit = 1024 * _figure(Path("/proc/self/status"), "VmData:") + room
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))


def container_room(cgroup: Path) -> int | None:
    """The bytes that a rebuild may take, or None if the container has no limit."""
    for limit_file, statistics, in_use in _MEMORY_FILES:
        with suppress(OSError, ValueError):
            if (limit := int((cgroup / limit_file).read_text())) < _NO_LIMIT:
                return max(int(_SHARE_OF_FREE_MEMORY * (limit - _figure(cgroup / statistics, in_use))), 0)
    return None


def _figure(file: Path, name: str) -> int:
    [figure] = re.findall(rf"^{name}\s+(\d+)", file.read_text(), re.MULTILINE)
    return int(figure)


def _end_with_the_service() -> None:
    os.read(0, 1)  # returns once the other end of the pipe is closed
    os._exit(1)


if __name__ == "__main__":
    main(int(sys.argv[1]), int(sys.argv[2]), *sys.argv[3:])
