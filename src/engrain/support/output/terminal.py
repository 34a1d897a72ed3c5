"""Text for a terminal, where what users and LLMs wrote must not act as escape codes."""

from collections.abc import Iterable, Sequence

_CONTROLS = {
    code: f"\\x{code:02x}" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"
}


def printable(text: str) -> str:
    """`text` with its control characters spelled out."""
    return text.translate(_CONTROLS)


def table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. Cells are shown as given, so `007` stays `007`."""
    from tabulate import tabulate

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    return tabulate(cells, [printable(header) for header in headers], disable_numparse=True)


def excerpts(texts: dict[str, str], most_characters: int = 400) -> str:
    """The start of each text that is not empty, indented under its title."""
    starts = {
        title: text[:most_characters].rstrip() + " ..." * (len(text) > most_characters)
        for title, text in texts.items()
        if text
    }
    return "\n".join(
        f"{title}:\n    " + text.replace("\n", "\n    ") for title, text in starts.items()
    )
