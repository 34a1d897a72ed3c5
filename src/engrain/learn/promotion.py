"""Whether a student takes its task's name, and what that changes for those who call the task."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from engrain.classifier import Info, find_tasks, read_info
from engrain.learn.report import Report
from engrain.support.errors import UserError, option


def readable_tasks(models: str | Path | None) -> dict[str, Info]:
    """What a server of `models` would offer."""
    tasks = {}
    for name, folder in find_tasks(models).items():
        with suppress(UserError):
            tasks[name] = read_info(folder)
    return tasks


def may_replace(report: Report, incumbent: Info | None) -> bool:
    """A student that is not good enough replaces only another such, and not a clearly better one."""
    if report.good_enough or incumbent is None:
        return True
    if incumbent.notes.get("good_enough", True):
        return False
    its_least: float = incumbent.held_out.get("interval", [0.0])[0]
    return its_least <= report.evaluation.agreement.interval[1]


def consequences(report: Report, tasks: dict[str, Info]) -> Iterator[str]:
    """`tasks` are those from before the student was saved, or was not."""
    if not report.saved:
        yield (
            f"The student was not saved, as the model now named {report.task} may be better. "
            f"Add {option('overwrite')} to save it all the same; no answer is paid for again."
        )
        return
    if report.task in tasks and (count := tasks[report.task].notes.get("corrections")):
        yield (
            f"The model that this replaces had learned {count:,} correction(s). They are kept: "
            "POST /v1/retrain teaches them to this one."
        )
    asks_the_same = {name for name, info in tasks.items() if info.question == report.question}
    if rivals := sorted(asks_the_same - {report.task}):
        yield f"{rivals[0]} answers this question too, so callers should name one as `model`."
