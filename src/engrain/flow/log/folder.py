"""The folder that a run leaves, written as it goes."""

import itertools
import json
import re
import threading
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from engrain.llm import Reply, Request
from engrain.support.files import append_line, write_atomically

FORMAT_VERSION = 1


class RunFolder:
    """`run.json` for the whole, `events.jsonl` in order, and a file for each text."""

    def __init__(
        self, parent: Path, name: str, settings: Mapping[str, object], suffix: str = ".py"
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
        self._suffix, self._stage = suffix, ""
        self._calls, self._tools = itertools.count(1), itertools.count(1)
        self._in_order = threading.Lock()
        self.conclude({"status": "running"})

    def prompt(self, stage: str, request: Request, title: str = "") -> str:
        """Note a call before it is made, under the stage called `title`, and give it a name."""
        with self._in_order:
            if title and title != self._stage:
                self._stage = title
                self.event("stage", title=title)
            call = f"{next(self._calls):03}-{stage}"
            text = "\n\n".join(f"<!-- {m.role} -->\n{m.content}" for m in request.messages)
            self.note(f"calls/{call}.prompt.md", text + "\n")
            self.event("prompt", call=call, temperature=request.temperature)
        return call

    def reply(self, call: str, reply: Reply) -> None:
        for number, sample in enumerate((reply, *reply.others), 1):
            name = f"{call}.reply.md" if number == 1 else f"{call}.reply-{number:02}.md"
            self.note(f"calls/{name}", sample.text)
        usage = {"prompt_tokens": reply.prompt_tokens, "reply_tokens": reply.reply_tokens}
        self.event("reply", call=call, **usage, cut_off=reply.cut_off)

    def program(self, number: int, code: str, **origin: object) -> None:
        file = f"programs/{number:03}{self._suffix}"
        self.note(file, code)
        self.event("program", program=number, file=file, **origin)

    def tool(self, name: str, code: str, suffix: str, **fate: object) -> None:
        file = f"tools/{next(self._tools)}-{name.replace(' ', '-')}{suffix}"
        self.note(file, code)
        self.event("tool", name=name, file=file, **fate)

    def best(self, number: int, code: str) -> None:
        write_atomically(self.path / f"solution{self._suffix}", code)
        self.event("best", program=number)

    def note(self, file: str, text: str) -> None:
        """Only the result is worth waiting for the disk."""
        write_atomically(self.path / file, text, durable=False)

    def event(self, event: str, **details: object) -> None:
        append_line(self.path / "events.jsonl", json.dumps({"event": event, **details}))

    def conclude(self, result: Mapping[str, object]) -> None:
        write_atomically(self.path / "run.json", json.dumps({**self._header, **result}, indent=2))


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
