"""Libraries that are extras, imported when a file that needs one turns up."""

import importlib
from typing import Any

from stream_xml.errors import FileError
from stream_xml.readers.source import Source


def imported(source: Source, module: str, extra: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        message = (
            f'reading it needs the "{extra}" extra: run `pip install {package}`, or save the file as CSV'
        )
        raise FileError(f"{source.name}: {message}.") from None
