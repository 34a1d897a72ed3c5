"""A program and its variants as scorers of options: read as arithmetic, or else in the sandbox."""

import pickle
import signal
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress

import numpy as np
from pydantic import TypeAdapter, ValidationError

from engrain.learn.simulator.arithmetic import Arithmetic, NotArithmeticError
from engrain.learn.simulator.games import Options
from engrain.learn.simulator.tuning import Array
from engrain.sandbox import Job, Limits, Sandbox, script
from engrain.support.errors import UserError
from engrain.support.parallel import in_background

Variants = Sequence[Mapping[str, float]]
"""For each variant of a program, the names that it finds defined."""

_SECONDS_A_STAY = 40
_LIMIT_SECONDS = 3 * _SECONDS_A_STAY
_REPLY = TypeAdapter(tuple[list[float], dict[int, str]])
_BYTES_A_SCORE, _BYTES_AN_ERROR = 32, 4096


class ProgramError(UserError):
    """A program gave no score. The message is a clause that starts with `it`."""


class Scorers:
    """Opens scorers. The sandbox starts only once a program needs it."""

    def __init__(self, *, confined: bool = True) -> None:
        self._confined, self._lock = confined, threading.Lock()
        self._sandbox: Sandbox | None = None

    def sandbox(self) -> Sandbox:
        with self._lock:
            self._sandbox = self._sandbox or Sandbox(confined=self._confined)
            return self._sandbox

    def open(self, code: str, variants: Variants = ({},)) -> "closing[Scorer]":
        return closing(Scorer(code, variants, self))

    def close(self) -> None:
        if self._sandbox:
            self._sandbox.close()


class Scorer:
    def __init__(self, code: str, variants: Variants, scorers: Scorers) -> None:
        self._code, self._variants, self._scorers = code, variants, scorers
        self._constants = {
            name: np.array([variant[name] for variant in variants], float) for name in variants[0]
        }
        self._arithmetic: Arithmetic | None = None
        self._resident: _Resident | None = None
        with suppress(NotArithmeticError):
            self._arithmetic = Arithmetic(code)
        self.errors: dict[int, str] = {}
        """Why each variant that has failed did so. Its scores mean nothing from then on."""

    def __call__(self, options: Options, variants: Array | int = 0) -> Array:
        """A score for each option, from the variant that plays its game.

        Raises `ProgramError` once every variant has failed.
        """
        owners = np.broadcast_to(variants, options.counts.shape).repeat(options.counts)
        if self._arithmetic:
            constants = {name: values[owners] for name, values in self._constants.items()}
            working = ~np.isin(owners, list(self.errors)) if self.errors else owners >= 0
            with suppress(NotArithmeticError):
                return self._arithmetic.scores(options.features, constants, working)
        if not self._resident or time.monotonic() > self._resident.leaves_at:
            self.close()
            self._resident = _Resident(self._scorers.sandbox(), self._code, self._variants)
        scores, errors = self._resident.score(owners, options.features)
        if not errors.keys() - self.errors.keys():
            self._arithmetic = None  # It gave up over the program, and not over a variant's error.
        self.errors = errors | self.errors
        if len(self.errors) >= len(self._variants):
            raise ProgramError(next(iter(self.errors.values())))
        return scores

    def close(self) -> None:
        if self._resident:
            self._resident.close()


class _Resident:
    """A program that stays in the sandbox, since starting one for each batch costs far more."""

    def __init__(self, sandbox: Sandbox, code: str, variants: Variants) -> None:
        resident = script("engrain.learn.simulator.resident")
        job = Job(resident, limits=Limits(seconds=_LIMIT_SECONDS), waiting_seconds=_LIMIT_SECONDS)
        self._channel, theirs = socket.socketpair()
        self._replies, self._variants = self._channel.makefile("rb"), range(len(variants))
        self._run = in_background(lambda: sandbox.attend(job, theirs))
        self._send((code, variants))
        self.leaves_at = time.monotonic() + _SECONDS_A_STAY
        """When to replace it, so that a long run does not take it past its limits."""

    def score(self, owners: Array, features: Mapping[str, Array]) -> tuple[Array, dict[int, str]]:
        self._send((owners.tolist(), {name: column.tolist() for name, column in features.items()}))
        longest = _BYTES_A_SCORE * len(owners) + _BYTES_AN_ERROR * len(self._variants)
        with suppress(ConnectionError, ValidationError):  # The program can write what it likes.
            scores, errors = _REPLY.validate_json(self._replies.readline(longest))
            if len(scores) == len(owners) and all(each in self._variants for each in errors):
                return np.array(scores), errors
        self.close()
        run = self._run.result()
        exceeded = "time" if run.exit_code == -signal.SIGPROF else run.exceeded
        raise ProgramError(
            f"it went past its limit of {exceeded}" if exceeded else "it ended early"
        )

    def close(self) -> None:
        self._replies.close()
        self._channel.close()

    def _send(self, value: object) -> None:
        with suppress(ConnectionError):  # The missing reply will tell.
            self._channel.sendall(pickle.dumps(value))
