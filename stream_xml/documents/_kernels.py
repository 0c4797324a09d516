"""An open-addressed table of rows. An entry is a hash in its upper half, and one more than a row below it."""

from stream_xml._arrays.types import Longs
from stream_xml._jit.compiler import tight_kernel

ROW_BITS = 32
ROW_MASK = (1 << ROW_BITS) - 1  # these bits are 0 in an entry that was removed, and all are in a free slot


@tight_kernel
def enter(table: Longs, entries: Longs, new_rows: Longs) -> None:
    """Passes over removed entries. `new_rows`, unless it is empty, has each row's new number, or -1."""
    mask = len(table) - 1
    for entry in entries:
        row = (entry & ROW_MASK) - 1
        if row >= 0 and len(new_rows):
            row = new_rows[row]
        if row >= 0:
            slot = entry >> ROW_BITS & mask
            while table[slot] & ROW_MASK:
                slot = slot + 1 & mask
            table[slot] = entry & ~ROW_MASK | row + 1
