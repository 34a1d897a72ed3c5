"""The report: one light page of figures, which links to a page for each problem and each run."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from urllib.parse import quote

from engrain.bench.folder import Attempt, BenchFolder, Place
from engrain.bench.report.summary import (
    Results,
    Standing,
    Summary,
    costs,
    read_results,
    summarise_folder,
)
from engrain.flow import changes
from engrain.support.files import write_atomically
from engrain.support.output.charts import Chart, log_axis, share_axis
from engrain.support.output.page import render_page

_render = partial(render_page, "engrain.bench")


def write_report(
    folder: BenchFolder, latest: Iterable[str], paid_calls: int, notices: Sequence[str]
) -> Summary:
    """Write `summary.json` and the pages. `latest` names the strategies of this command."""
    results = read_results(folder)
    summary = summarise_folder(folder, results, latest, paid_calls)
    summary = replace(summary, notices=tuple(notices))
    _update(folder.path / "summary.json", json.dumps(summary.to_json(), indent=1) + "\n")
    for index, listing in results.listings.items():
        page = _render(
            "problem.html",
            listing=listing,
            rows={name: rows[index] for name, rows in results.attempts.items() if index in rows},
            state=_state,
            story=partial(_story_link, folder, index),
            changes=changes,
        )
        _update(folder.path / "problems" / f"{index:04}.html", page)
    curves = _curves(summary.strategies.values())
    page = _render(
        "report.html",
        summary=summary,
        results=results,
        curves=curves,
        chart=_chart(curves) if curves else None,
        disputed=_disputed(results),
        costs=costs,
        state=_state,
    )
    _update(summary.report, page)
    return summary


def _curves(standings: Iterable[Standing]) -> dict[str, list[tuple[float, float]]]:
    """The tokens that k attempts cost, and pass@k, for each strategy whose costs are known."""
    return {
        each.strategy: [(price * k, share) for k, share in each.pass_at_k.items()]
        for each in standings
        if each.pass_at_k and (price := each.each(each.tokens))
    }


def _chart(curves: dict[str, list[tuple[float, float]]]) -> Chart:
    prices = [tokens for curve in curves.values() for tokens, _ in curve]
    across = log_axis("Tokens for each problem (log scale)", prices)
    return Chart(across, share_axis("Solved"), right=700, bottom=280)


def _state(attempt: Attempt | None) -> tuple[str, str]:
    """How an attempt is drawn, and what it is called."""
    if attempt is None or attempt.outcome != "judged":
        return "open", attempt.outcome if attempt else "not made"
    return "good" if attempt.solved else "bad", attempt.verdict


def _story_link(folder: BenchFolder, index: int, strategy: str, number: int, run: str) -> str:
    story = folder.home(Place(strategy, index, number)) / run / "story.html"
    return f"../{quote(story.relative_to(folder.path).as_posix())}" if story.exists() else ""


def _disputed(results: Results) -> set[int]:
    """The problems that one strategy solved and another did not."""

    def findings(index: int) -> set[bool]:
        rows = (rows[index] for rows in results.attempts.values() if index in rows)
        return {any(attempt and attempt.solved for attempt in row) for row in rows}

    return {index for index in results.listings if len(findings(index)) > 1}


def _update(path: Path, text: str) -> None:
    """Most pages are as they were, and each write waits for the disk."""
    with suppress(FileNotFoundError):
        if path.read_bytes() == text.encode(errors="backslashreplace"):
            return
    write_atomically(path, text)
