"""Workbooks and Parquet. Their libraries are extras, imported when such a file turns up."""

import importlib
import logging
from collections.abc import Iterator
from typing import Any

from stream_xml.errors import FileError
from stream_xml.readers.cells import cell_text
from stream_xml.readers.grid import below_header
from stream_xml.readers.rows import BATCH, Options, Table
from stream_xml.readers.source import Source

log = logging.getLogger(__name__)


def workbook_table(source: Source, options: Options) -> Table:
    calamine = _extra(source, "python_calamine", "xlsx", "python-calamine")
    try:
        book = calamine.CalamineWorkbook.from_filelike(source.seekable())
        shown = [
            sheet for sheet in book.sheets_metadata if sheet.visible == calamine.SheetVisibleEnum.Visible
        ]
        sheets = [book.get_sheet_by_name(sheet.name) for sheet in shown]
    except calamine.CalamineError as error:
        is_vast = "limit" in str(error)
        advice = "Delete the cells that lie far from the table" if is_vast else "Unpack a ZIP first"
        raise FileError(f"{source.name}: not a workbook that can be read ({error}). {advice}.") from None
    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        return Table([], iter(()))
    sheet = max(sheets, key=lambda sheet: sheet.height)
    if len(sheets) > 1:
        log.warning('%s has %d sheets. Reading the longest, "%s".', source.name, len(sheets), sheet.name)
    source.has_bom = True  # whoever has a workbook will open our CSV in Excel
    records = ((line, [cell_text(cell) for cell in row]) for line, row in enumerate(sheet.iter_rows(), 1))
    return below_header(records, options)


def parquet_table(source: Source) -> Table:
    arrow = _extra(source, "pyarrow", "parquet", "pyarrow")
    parquet = importlib.import_module("pyarrow.parquet")

    def cells(name: str, column: Any) -> Any:
        try:
            return column.to_pylist(maps_as_pydicts="lossy")
        except (ArithmeticError, TypeError, ValueError) as error:
            if arrow.types.is_temporal(column.type):  # Python has no nanoseconds, and no year past 9999
                return column.cast(arrow.string()).to_pylist()
            raise FileError(f'{source.name}: its column "{name}" cannot be read ({error}).') from None

    def rows() -> Iterator[Any]:
        try:
            file = parquet.ParquetFile(source.seekable())
            yield (names := file.schema_arrow.names)
            for batch in file.iter_batches(BATCH):
                yield from zip(*map(cells, names, batch.columns), strict=True)
        except FileError:
            raise
        except (arrow.ArrowException, OSError, ValueError) as error:
            raise FileError(f"{source.name}: not a Parquet file that can be read ({error}).") from None

    records = rows()
    return Table(next(records), enumerate(records, 1), is_typed=True)


def _extra(source: Source, module: str, extra: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        message = (
            f'reading it needs the "{extra}" extra: run `pip install {package}`, or save the file as CSV'
        )
        raise FileError(f"{source.name}: {message}.") from None
