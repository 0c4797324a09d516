"""The table of commands, and what every command shares: parsing, messages and exit statuses.

A command is a module of this package with `add_arguments(parser)` and `run(arguments)`, which may return an
exit status. Its docstring is its help. It imports anything slow inside `run`, so that `--help` is quick.
"""

import argparse
import atexit
import difflib
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import NoReturn

from stream_xml.errors import StreamXmlError, UsageError
from stream_xml_consumers.terminal import say, show_warnings

COMMANDS = {
    "demo": "watch the service learn, with nothing to set up",
    "train": "learn from files, and store the model",
    "predict": "predict labels for a file",
    "evaluate": "measure how much of the tagging a model can take over",
    "review": "list the documents most worth labelling, each with a question",
    "ask": "have a language model label the documents most worth labelling",
    "discover": "group the documents that fit no label, to show which labels are missing",
    "audit": "list the labels that are probably wrong, each with a suggestion",
    "taxonomy": "show a model's labels, or add, rename, move, merge, split or retire some",
    "answers": "list the answers that a model has had, or undo or restore some",
    "model": "inspect a stored model, roll it back, or have the service rebuild or relearn it",
    "web": "label in a browser, and answer over HTTP, with no broker",
    "serve": "run the service on Kafka",
    "doctor": "check the service's configuration, broker, topics and store",
    "send": "send a file's events to the events topic",
    "tail": "print predictions as they are published",
    "dead-letters": "list refused events, or send them again",
}

DONE, FAILED, WRONG_USE, INTERRUPTED = 0, 1, 2, 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}. See `{self.prog} --help`.")


def main(argv: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # Python would search all of numba's objects for garbage as it exits
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    try:
        status = _run(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except UsageError as error:
        return _fail(error, WRONG_USE)
    except StreamXmlError as error:
        return _fail(error, FAILED)
    except BrokenPipeError:  # whoever reads our output, such as `head`, has all that it wants
        _discard_output()
        return DONE
    except OSError as error:
        if error.filename is None:
            _discard_output()
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else error, FAILED)
    except MemoryError:
        return _fail("Out of memory.", FAILED)
    except KeyboardInterrupt:
        say("Interrupted.")
        return INTERRUPTED
    return status


def _run(argv: list[str]) -> int:
    if not argv:
        _overview().print_help(sys.stderr)
        return WRONG_USE
    name = argv[0]
    if name == "--version":
        from importlib.metadata import version

        print(f"stream-xml {version('stream-xml')}")
        return DONE
    if name in ("-h", "--help", "help"):
        _overview().print_help()
        return DONE
    if name not in COMMANDS:
        hint = "".join(f' Did you mean "{near}"?' for near in difflib.get_close_matches(name, COMMANDS, 1))
        raise UsageError(f'There is no command "{name}".{hint} The commands: {", ".join(COMMANDS)}.')
    command, parser = load(name)
    try:
        arguments = parser.parse_args(argv[1:])
    except SystemExit:  # it has shown its help
        return DONE
    show_warnings()
    return command.run(arguments) or DONE


def load(name: str) -> tuple[ModuleType, argparse.ArgumentParser]:
    """A command's module, and the parser of its arguments."""
    command = importlib.import_module(f"{__package__}.{name.replace('-', '_')}")
    parser = _parser(f"stream-xml {name}", command.__doc__)
    command.add_arguments(parser)
    return command, parser


def _overview() -> argparse.ArgumentParser:
    table = "\n".join(f"  {name:<14}{summary}" for name, summary in COMMANDS.items())
    parser = _parser(
        "stream-xml", f"Learn to tag documents, with whatever labels arrive.\n\ncommands:\n{table}"
    )
    parser.usage = "stream-xml COMMAND [options]"
    parser.epilog = "`stream-xml COMMAND --help` lists a command's flags. To begin, try `stream-xml demo`."
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    return parser


def _parser(prog: str, description: str | None) -> argparse.ArgumentParser:
    # Abbreviated flags would have to be supported for ever too.
    formatter = argparse.RawDescriptionHelpFormatter
    return _Parser(prog=prog, description=description, formatter_class=formatter, allow_abbrev=False)


def _fail(error: object, status: int) -> int:
    say(f"error: {error}")
    return status


def _discard_output() -> None:
    """Python flushes standard output as it exits, which would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
