"""One column's cells, kept as typed in little more memory than their file takes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from engrain.support.columns import DecimalMark
from engrain.support.output.progress import progress

BLOCK_ROWS = 256  # More would not stay in the processor's cache while they are turned to columns.
_SAMPLE_CELLS = 1000
_QUICK_BLOCKS = 80
_USUAL_GAPS = frozenset(("", "NA", "N/A", "?", "null", "NULL"))

Block = str | Sequence[Any] | NDArray[Any]
"""Neighbouring cells: texts joined by NUL, any values in a list, or numbers in an array.

Twenty million separate strings would take 1.5 GB before a single one was looked at.
"""

T = TypeVar("T")


def in_blocks(source: str, rows: Iterable[T]) -> Iterator[list[T]]:
    """`rows` in lists of `BLOCK_ROWS`, with a progress bar once they turn out to be many."""
    stream = iter(rows)
    blocks = iter(lambda: list(islice(stream, BLOCK_ROWS)), [])
    yield from islice(blocks, _QUICK_BLOCKS)
    if (following := next(blocks, None)) is None:
        return
    with progress(f"Reading {source}", unit=" rows") as advance:
        advance(_QUICK_BLOCKS * BLOCK_ROWS)
        for block in chain([following], blocks):
            yield block
            advance(len(block))


def pack_values(values: Sequence[Any]) -> Block:
    if set(map(type, values)) == {float}:
        return np.array(values)
    return values


def unpack(block: Block) -> Sequence[Any]:
    if isinstance(block, str):
        return block.split("\0")
    return block.tolist() if isinstance(block, np.ndarray) else block


def sample_cells(blocks: Sequence[Block]) -> list[Any]:
    """About a thousand filled cells from all through a column, since files are often sorted."""
    chosen = blocks[:: len(blocks) // 16 + 1]
    spread: list[Any] = []
    for block in chosen:
        cells = block.split("\0") if isinstance(block, str) else block
        spread += unpack(cells[:: len(cells) * len(chosen) // _SAMPLE_CELLS + 1])
    filled = list(filter(_is_filled, spread))
    if 10 * len(filled) < len(spread):
        filled = list(filter(_is_filled, chain.from_iterable(map(unpack, blocks))))
    return filled[:: len(filled) // (2 * _SAMPLE_CELLS) + 1]


def _is_filled(cell: Any) -> bool:
    return cell is not None and not (isinstance(cell, str | float) and (cell == "" or cell != cell))


def plain_numbers(block: Block, decimal_mark: DecimalMark) -> NDArray[np.float64] | None:
    """The cells of `block` in one step, if each is a gap or a finite number with nothing added."""
    if isinstance(block, np.ndarray):
        if block.ndim != 1 or block.dtype.kind not in "fiu":
            return None
        numbers = block.astype(np.float64, copy=False)
    elif isinstance(block, str):
        if "_" in block or (decimal_mark == "," and "." in block):  # Python reads 1_2 as twelve.
            return None
        try:
            numbers = _floats(block.replace(decimal_mark, ".").split("\0"))
        except ValueError:
            return None
    elif set(map(type, block)) <= {int, float, type(None)}:
        try:
            numbers = np.array(block, np.float64)
        except OverflowError:
            return None
    else:
        return None
    return None if np.isinf(numbers).any() else numbers


def _floats(texts: list[str]) -> NDArray[np.float64]:
    try:
        return np.array(texts, np.float64)
    except ValueError:
        return np.array(["nan" if text in _USUAL_GAPS else text for text in texts], np.float64)
