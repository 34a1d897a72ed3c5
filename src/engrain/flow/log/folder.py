"""The folder that a run leaves, written as it goes."""

import itertools
import json
import re
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from engrain.flow.checks import Check, Draft, Outcome
from engrain.llm import LLM, Reply, Request
from engrain.support.files import write_atomically
from engrain.support.jsonl import JsonLog

FORMAT_VERSION = 1


class RunFolder:
    """`run.json` for the whole, `events.jsonl` in order, and a file for each text.

    As a wrapper of an LLM it logs each call. `report` is given a line for each step.
    """

    def __init__(
        self,
        parent: Path,
        name: str,
        settings: Mapping[str, object],
        suffix: str = ".py",
        report: Callable[[str], None] = lambda _: None,
    ) -> None:
        started = datetime.now().astimezone()
        slug = re.sub(r"\W+", "-", name).strip("-")[:40]
        self.path = _new_folder(parent, f"{started:%Y%m%d-%H%M%S}-{slug}")
        self._header = {
            "format": FORMAT_VERSION,
            "problem": name,
            "started": started.isoformat(timespec="seconds"),
            **settings,
        }
        self.report, self._suffix, self._title = report, suffix, ""
        self._events = JsonLog(self.path / "events.jsonl")
        self._calls, self._tools = itertools.count(1), itertools.count(1)
        self._under_way: Counter[str] = Counter()
        self._in_order = threading.Lock()
        self.drafts: dict[str, Draft] = {}
        """Every program so far, by its code."""
        self.skipped: dict[str, str] = {}
        """Each stage that was left out, with why."""
        self._is_over = False
        self._write_summary({"status": "running"})

    def complete(self, llm: LLM, request: Request) -> Reply:
        with self._in_order:
            if request.title != self._title:  # Samples that go out side by side share one.
                self._title = request.title
                self.event("stage", title=request.title)
            if request.title and not self._under_way[request.title]:
                self.report(request.title)
            self._under_way[request.title] += 1
            call = f"{next(self._calls):03}-{request.stage}"
            text = "\n\n".join(f"<!-- {m.role} -->\n{m.content}" for m in request.messages)
            self.note(f"calls/{call}.prompt.md", text + "\n")
            self.event("prompt", call=call, temperature=request.temperature)
        try:
            reply = llm.complete(request)
        finally:
            with self._in_order:
                self._under_way[request.title] -= 1
        for number, sample in enumerate((reply, *reply.others), 1):
            name = f"{call}.reply.md" if number == 1 else f"{call}.reply-{number:02}.md"
            self.note(f"calls/{name}", sample.text)
        usage = {"prompt_tokens": reply.prompt_tokens, "reply_tokens": reply.reply_tokens}
        self.event(
            "reply", call=call, **usage, cached_tokens=reply.cached_tokens, cut_off=reply.cut_off
        )
        return replace(reply, call=call)

    def draft(self, code: str, call: str | None = None, parent: Draft | None = None) -> Draft:
        """A program that was seen before is the same `Draft`, and is not checked again."""
        with self._in_order:
            if code not in self.drafts:
                new = self.drafts[code] = Draft(code, len(self.drafts) + 1, self._verdicts)
                self.note(file := f"programs/{new.number:03}{self._suffix}", code)
                origin = {"call": call, "parent": parent and parent.number}
                self.event("program", program=new.number, file=file, **origin)
            return self.drafts[code]

    def best(self, draft: Draft) -> None:
        write_atomically(self.path / f"solution{self._suffix}", draft.code)
        self.event("best", program=draft.number)

    def tool(self, name: str, code: str, fault: str | None, suffix: str = ".py") -> None:
        """Record a tool that the LLM wrote, and why it was dropped if it was."""
        self.note(file := f"tools/{next(self._tools)}-{name.replace(' ', '-')}{suffix}", code)
        self.event("tool", name=name, file=file, kept=fault is None, reason=fault or "")
        self.report(f"  dropped the {name}: {fault[:120]}" if fault else f"  kept the {name}")

    def skip(self, stage: str, reason: str) -> None:
        self.skipped[stage] = reason
        self.event("skipped", stage=stage, reason=reason)
        self.report(f"  skipped {stage}: {reason[:120]}")

    def note(self, file: str, text: str) -> None:
        """Only the result is worth waiting for the disk."""
        if not self._is_over:
            write_atomically(self.path / file, text, durable=False)

    def event(self, event: str, **details: object) -> None:
        if not self._is_over:
            self._events.append({"event": event, **details})

    def conclude(self, result: Mapping[str, object]) -> None:
        """A call that was abandoned may yet return, and then leaves no trace."""
        self._is_over = True
        self._write_summary(result)

    def _write_summary(self, result: Mapping[str, object]) -> None:
        write_atomically(self.path / "run.json", json.dumps({**self._header, **result}, indent=2))

    def _verdicts(self, draft: Draft, outcomes: dict[Check, Outcome]) -> None:
        for check, outcome in outcomes.items():
            self.event("verdict", program=draft.number, check=check.name, **asdict(outcome))
        tally = Counter((check.name.split()[0], o.verdict) for check, o in outcomes.items())
        counts = (f"{count} {kind} {verdict}" for (kind, verdict), count in tally.items())
        self.report(f"  program {draft.number}: {', '.join(counts)}")


def _new_folder(parent: Path, name: str) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count(1):
        folder = parent / (name if number == 1 else f"{name}-{number}")
        try:
            folder.mkdir()
        except FileExistsError:
            continue
        break
    return folder
