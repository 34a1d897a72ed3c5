"""What a server serves, to whom, and within what limits."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from pathlib import Path

from engrain.decision import Policy
from engrain.support.errors import UserError, option

MAX_BODY_BYTES = 32 * 2**20
"""The largest request body, both as sent and after decompression."""
MAX_BATCH_ROWS = 10_000
MAX_QUESTIONS = 1_000
MAX_SPARE_VALUES = 10_000
"""How many more values one input may hold than its task has columns."""


@dataclass(frozen=True)
class ServedPolicy:
    """A policy under the name by which a request's `model` asks for it."""

    name: str
    policy: Policy
    description: str = ""
    threaded: bool = False
    """Decide in a thread, so that a policy that takes milliseconds does not hold up others."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """One server. With several workers, each gets a pickled copy."""

    models: Path | str | None = "models"
    """The folder of tasks, served with the shipped ones. None serves no tasks at all."""
    policies: Sequence[ServedPolicy] = ()
    """The first answers every question that names no task and no other policy."""
    host: str = "127.0.0.1"
    port: int = 8400
    """0 picks a free port."""
    token: str | None = field(default=None, repr=False)
    """The bearer token that callers must send. Required on any address but loopback."""
    workers: int = 1
    preload: bool = False
    """Load the encoders of the tasks in `models` before answering, rather than on first use."""
    writable: bool = False
    """Whether callers may train tasks and store corrections."""
    retrain_every: int = 50
    """How many corrections to a task set off its retraining. 0 retrains only on request."""

    def __post_init__(self) -> None:
        if self.token and not all("!" <= character <= "~" for character in self.token):
            raise UserError("The token must be printable ASCII without spaces, to fit in a header.")
        if not self.token and not is_loopback(self.host):
            raise UserError(
                f"Other machines could reach {self.host!r}, so it needs a token: "
                f"set ENGRAIN_TOKEN or pass {option('token')}."
            )
        if self.writable and self.models is None:
            raise UserError("Training and corrections need a models folder.")


def is_loopback(host: str) -> bool:
    """Whether `host`, a name or an address, can only mean this machine."""
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
