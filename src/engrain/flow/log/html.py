"""A run's story as one page, told from its folder: stages, programs, their changes and failures."""

import difflib
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Any

from engrain.flow.solution import Evidence
from engrain.support.files import write_atomically
from engrain.support.jsonl import JsonLog
from engrain.support.output.page import render_page

_LONGEST_TEXT = 30_000
_LONGEST_DIFF = 2000  # Lines. Comparing takes time that grows with their square.
_FAILURES_SHOWN = 3

Event = dict[str, Any]


@dataclass
class _Call:
    name: str
    prompt: str
    replies: list[str] = field(default_factory=list)
    tokens: int = 0
    cut_off: bool = False


@dataclass
class _Program:
    number: int
    code: str
    parent: "_Program | None"
    """The program that it is meant to mend."""
    verdicts: dict[str, Event] = field(default_factory=dict)

    def marks(self) -> Iterator[tuple[str, bool]]:
        """How it did on each kind of check, and whether that is good. Only tests are numbered."""
        kinds: dict[str, list[Event]] = {}
        for name, verdict in self.verdicts.items():
            kinds.setdefault(name.split()[0], []).append(verdict)
        for kind, verdicts in kinds.items():
            if (whole := self.verdicts.get(kind)) and whole.get("verdict"):
                yield f"{kind}: {whole['verdict']}", whole["verdict"] == "accepted"
            else:
                passed = sum(verdict["passed"] for verdict in verdicts)
                yield f"{passed} of {len(verdicts)} {kind}", passed == len(verdicts)

    def failures(self) -> list[Event]:
        return list(islice((v for v in self.verdicts.values() if not v["passed"]), _FAILURES_SHOWN))


@dataclass
class _Stage:
    title: str
    calls: list[_Call] = field(default_factory=list)
    programs: list[_Program] = field(default_factory=list)
    tools: list[Event] = field(default_factory=list)
    skipped: list[Event] = field(default_factory=list)


def write_story(run_folder: Path) -> Path:
    """Write `story.html` into a run's folder, which may be that of a run that was cut short."""
    story, run = _Story(run_folder), json.loads((run_folder / "run.json").read_bytes())
    evidence = Evidence(**run.get("evidence", {}))
    page = render_page(
        "engrain.flow",
        "story.html",
        run=run,
        statement=story.text("problem.md"),
        story=story,
        evidence=str(replace(evidence, input="")),
        disputed=evidence.input,
        changes=changes,
    )
    write_atomically(path := run_folder / "story.html", page, durable=False)
    return path


def changes(old: str, new: str) -> list[str] | None:
    """The lines of a unified diff, or `None` where `new` is better read as a whole."""
    before, after = old.splitlines(), new.splitlines()
    if max(len(before), len(after)) > _LONGEST_DIFF:
        return None
    lines = list(difflib.unified_diff(before, after, lineterm=""))[2:]
    added = sum(line.startswith("+") for line in lines)
    return lines if added < sum(map(bool, after)) else None


class _Story:
    """The events, gathered into stages. Calls run side by side, so each is found by its name."""

    def __init__(self, folder: Path) -> None:
        self.stages: list[_Stage] = []
        self.programs: dict[int, _Program] = {}
        self.best: _Program | None = None
        self._folder, self._latest = folder, _Stage("Start")
        self._calls: dict[str, tuple[_Call, _Stage]] = {}
        for event in JsonLog(folder / "events.jsonl").read(dict):
            self._take(event)

    def text(self, name: str) -> str:
        with (
            suppress(OSError),
            (self._folder / name).open(encoding="utf-8", errors="replace") as file,
        ):
            return file.read(_LONGEST_TEXT) + (
                f"\n... (the rest is in {name})" * bool(file.read(1))
            )
        return ""

    def _take(self, event: Event) -> None:
        match event:
            case {"event": "stage", "title": title}:
                self._enter(title)
            case {"event": "prompt", "call": name}:
                call = _Call(name, self.text(f"calls/{name}.prompt.md"))
                self._stage().calls.append(call)
                self._calls[name] = call, self._stage()
            case {"event": "reply", "call": name}:
                call = self._calls[name][0]
                files = sorted(self._folder.glob(f"calls/{name}.reply*"), key=lambda f: f.stem)
                call.replies = [self.text(f"calls/{file.name}") for file in files]
                call.tokens += event["prompt_tokens"] + event["reply_tokens"]
                call.cut_off = event["cut_off"]
            case {"event": "program", "program": number}:
                code, parent = self.text(event["file"]), self.programs.get(event["parent"])
                self.programs[number] = _Program(number, code, parent)
                self._stage(event).programs.append(self.programs[number])
            case {"event": "verdict", "program": number, "check": check}:
                feedback = re.sub(r"(?m)^```+\w*(\n|$)", "", event["feedback"])  # Meant for an LLM.
                self.programs[number].verdicts[check] = event | {"feedback": feedback}
            case {"event": "best", "program": number}:
                self.best = self.programs[number]
            case {"event": "tool"}:
                asked = [name for name in self._calls if _purpose(name) == event["name"]]
                origin = {"call": asked[-1]} if asked else {}
                self._stage(origin | event).tools.append(event | {"code": self.text(event["file"])})
            case {"event": "skipped"}:
                self._stage().skipped.append(event)

    def _enter(self, title: str) -> None:
        """Stages that run side by side take turns in the log. One that awaits a reply goes on."""
        for stage in self.stages:
            if stage.title == title and not all(call.replies for call in stage.calls):
                self._latest = stage
                return
        self._latest = _Stage(title)
        self.stages.append(self._latest)

    def _stage(self, event: Event | None = None) -> _Stage:
        """That of the event's call, or else the latest."""
        if event and event.get("call") in self._calls:
            return self._calls[event["call"]][1]
        if not self.stages:
            self.stages.append(self._latest)
        return self._latest


def _purpose(call: str) -> str:
    """`003-brute_force` is for a brute force."""
    return call.partition("-")[2].replace("_", " ")
