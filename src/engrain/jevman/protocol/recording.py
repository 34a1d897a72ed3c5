"""Recordings and submission folders on disk, in the benchmark's own format."""

import gzip
import re
import unicodedata
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StrictInt, ValidationError
from pydantic_core import to_json

from engrain.support.errors import UserError, first_fault

MANIFEST = "submission.json"
GAME_FILES = "game-*.json.gz"
FEWEST_GAMES = 24
MOST_LATENCY_MS = 60_000
_MOST_FILE_BYTES, _MOST_JSON_BYTES = 4 * 2**20, 32 * 2**20
_GZIP_MAGIC = b"\x1f\x8b"

Parsed = TypeVar("Parsed", bound=BaseModel)


class Refused(UserError):
    """A recording or a submission breaks one of the benchmark's rules."""


def _check_event(event: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(event.get("type"), str):
        raise ValueError("an event needs a `type`")
    if event["type"] == "call":
        if not _is_within(event.get("latencyMs"), MOST_LATENCY_MS):
            raise ValueError("a call's `latencyMs` must be from 0 to 60,000")
        if event.get("costUsd") is not None and not _is_within(event["costUsd"], 1):
            raise ValueError("a call's `costUsd` must be null or from 0 to 1")
    return event


def _is_within(value: Any, most: float) -> bool:
    return type(value) in (int, float) and 0 <= value <= most


class Recording(BaseModel):
    """One game: all that is needed to play it again."""

    model_config = ConfigDict(strict=True, frozen=True)

    version: Annotated[StrictInt, Field(ge=1, le=1)]
    model: Any = ""
    frames: Annotated[list[Annotated[float, Field(ge=0.001, le=0.05)]], Field(max_length=420_000)]
    decisions: Annotated[
        list[tuple[int, str, Literal["up", "left", "down", "right"]]], Field(max_length=100_000)
    ]
    events: Annotated[
        list[tuple[int, Annotated[dict[str, Any], AfterValidator(_check_event)]]],
        Field(max_length=100_000),
    ]
    final: dict[str, Any]

    @classmethod
    def of(cls, recording: dict[str, Any]) -> Self:
        return parse_or_refuse(cls, to_json(recording))


def _check_name(name: str) -> str:
    categories = [unicodedata.category(character) for character in name]
    if not name.strip() or not all(kind[0] in "LNPS" or kind == "Zs" for kind in categories):
        raise ValueError("use letters, digits, punctuation, symbols and spaces")
    return name


class Entrant(BaseModel):
    """Who a submission is from, and what kind of player it is."""

    model_config = ConfigDict(strict=True, frozen=True)

    name: Annotated[str, Field(max_length=40), AfterValidator(_check_name)]
    by: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,39}$")]
    url: Annotated[str, Field(pattern=r"^https://\S+$")] | None = None
    kind: Literal["decision", "trained", "chat", "rules"]


def _check_time(text: str) -> str:
    datetime.fromisoformat(text)
    return text


class SubmissionManifest(Entrant):
    benchVersion: Annotated[StrictInt, Field(ge=1, le=1)]
    recordedAt: Annotated[str, AfterValidator(_check_time)]
    games: int


def parse_or_refuse(kind: type[Parsed], text: str | bytes) -> Parsed:
    """JSON as a `kind`, or Refused with the first rule that it breaks."""
    try:
        return kind.model_validate_json(text)
    except ValidationError as error:
        raise Refused(first_fault(error)) from None


def read_recording(path: Path) -> Recording:
    """Read a game, gzipped or not."""
    with path.open("rb") as file:
        zipped = file.peek(2).startswith(_GZIP_MAGIC)
        if zipped and path.stat().st_size > _MOST_FILE_BYTES:
            raise Refused("the file is over 4 MiB")
        try:
            text = (gzip.GzipFile(fileobj=file) if zipped else file).read(_MOST_JSON_BYTES + 1)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise Refused(f"the gzip data is damaged ({error})") from None
    if len(text) > _MOST_JSON_BYTES:
        raise Refused("the recording is over 32 MiB unzipped")
    return parse_or_refuse(Recording, text)


def check_folder_name(folder: Path) -> None:
    if not re.fullmatch("[a-z0-9][a-z0-9-]*", name := folder.resolve().name):
        raise Refused(f"the folder's name, {name!r}, may hold only a-z, 0-9 and inner hyphens")


def now_text() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
