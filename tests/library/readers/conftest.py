import pytest

from stream_xml.errors import EventError
from stream_xml.readers.file import EventFile
from stream_xml.readers.rows import Options


@pytest.fixture
def open_file(tmp_path):
    files = []

    def opened(content, name="data", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        files.append(EventFile(str(tmp_path / name), Options(**options)))
        return files[-1]

    yield opened
    for file in files:
        file.source.close()


@pytest.fixture
def read(open_file):
    """Events, and "line: message" for each bad row."""
    return lambda *args, **options: [
        f"{row.line}: {row.event}" if isinstance(row.event, EventError) else row.event
        for row in open_file(*args, **options)
    ]
