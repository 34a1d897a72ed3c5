"""Playing programs in a simulator, and that as the checks of the repair loop."""

import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from engrain.flow import Check, Outcome, Prompts
from engrain.learn.simulator.arithmetic import Arithmetic, NotArithmeticError
from engrain.learn.simulator.games import Options, Simulator
from engrain.learn.simulator.scoring import ProgramError, Scorer, Scorers, Variants
from engrain.learn.simulator.tuning import Array

_PROMPTS = Prompts("engrain.learn")
_SETBACKS_SHOWN, _DECISIONS_SHOWN, _OPTIONS_SHOWN = 3, 3, 8


@dataclass(frozen=True)
class Decision:
    options: list[dict[str, Any]]
    scores: list[float]
    chosen: int


@dataclass(frozen=True)
class Setback:
    what: str
    decisions: list[Decision]
    """Those that led up to it, the last one last."""


@dataclass
class _VariantsAgent:
    """A player whose variants each have `games_each` games in a row."""

    scorer: Scorer
    games_each: int

    def choose(self, options: Options) -> Array:
        return options.best(self.scorer(options, options.games // self.games_each))

    def setback(self, game: int, what: str) -> None:
        pass


@dataclass
class _RecordingAgent:
    """A player of one game, who notes what came before each setback."""

    scorer: Scorer
    setbacks: list[Setback] = field(default_factory=list)
    recent: deque[Decision] = field(default_factory=lambda: deque(maxlen=_DECISIONS_SHOWN))
    features: Mapping[str, Array] = field(default_factory=dict)

    def choose(self, options: Options) -> Array:
        scores, self.features = self.scorer(options), dict(options.features)
        choices, columns = options.best(scores), (c.tolist() for c in self.features.values())
        rows = [dict(zip(self.features, row, strict=True)) for row in zip(*columns, strict=True)]
        self.recent.append(Decision(rows, scores.tolist(), int(choices[0])))
        return choices

    def setback(self, game: int, what: str) -> None:
        self.setbacks.append(Setback(what, list(self.recent)))
        self.recent.clear()


class Trials:
    """Plays programs in one simulator. `fixed` are the seeds on which they are compared."""

    def __init__(self, simulator: Simulator, scorers: Scorers, fixed: Sequence[int]) -> None:
        self._simulator, self._scorers, self.fixed = simulator, scorers, fixed
        self._known: dict[str, Array | ProgramError] = {}
        self._lock = threading.Lock()
        self.games = 0
        self.checks: list[Check] = [_Runs(self), _ScoresWell(self)]

    def scores(self, code: str, seeds: Sequence[int]) -> Array:
        """The score of each seed's game, or `ProgramError`."""
        scores: Array = self._play(code, [{}], seeds)[0]
        return scores

    def fixed_scores(self, code: str) -> Array:
        with self._lock:  # Both checks ask at once.
            if code not in self._known:
                try:
                    self._known[code] = self.scores(code, self.fixed)
                except ProgramError as error:
                    self._known[code] = error
        if isinstance(known := self._known[code], ProgramError):
            raise known
        return known

    def failure(self, code: str) -> str:
        """Why the program cannot play the fixed games. Empty if it can."""
        try:
            self.fixed_scores(code)
        except ProgramError as error:
            return str(error)
        return ""

    def means(self, code: str, variants: Variants, seeds: Sequence[int]) -> Array:
        """Each variant's mean score, or NaN if it fails."""
        try:
            means: Array = self._play(code, variants, seeds).mean(axis=1)
        except ProgramError:
            return np.full(len(variants), np.nan)
        return means

    def feedback(self, code: str) -> str:
        """For the LLM: the scores, and the last decisions before the setbacks of the worst game."""
        scores = self.fixed_scores(code)
        recorded = self._record(code, self.fixed[int(scores.argmin())])
        return _PROMPTS.render(
            "simulator_games",
            scores=scores,
            setbacks=recorded.setbacks[-_SETBACKS_SHOWN:],
            features=list(recorded.features),
            most_options=_OPTIONS_SHOWN,
        )

    def is_arithmetic(self, code: str) -> bool:
        """Whether the program can be read with NumPy."""
        if features := self._record(code, self.fixed[0]).features:
            nowhere = np.zeros(len(next(iter(features.values()))), bool)
            with suppress(NotArithmeticError):
                Arithmetic(code).scores(features, {}, nowhere)
                return True
        return False

    def _record(self, code: str, seed: int) -> _RecordingAgent:
        with self._scorers.open(code) as scorer:
            self._simulator.play(agent := _RecordingAgent(scorer), [seed])
        return agent

    def _play(self, code: str, variants: Variants, seeds: Sequence[int]) -> Array:
        with self._scorers.open(code, variants) as scorer:
            played = self._simulator.play(
                _VariantsAgent(scorer, len(seeds)), [*seeds] * len(variants)
            )
        scores = np.array(played, float).reshape(len(variants), len(seeds))
        scores[list(scorer.errors)] = np.nan
        self.games += scores.size
        return scores


@dataclass(frozen=True, eq=False)
class _Runs:
    """Passed by a program that gives every option a score, so any such beats any that fails."""

    trials: Trials
    name = "runs"

    def __call__(self, code: str) -> Outcome:
        failure = self.trials.failure(code)
        return _failed(failure) if failure else Outcome(True, verdict="accepted")


@dataclass(frozen=True, eq=False)
class _ScoresWell:
    """Never passed, since a score can always be higher."""

    trials: Trials
    name = "games"

    def __call__(self, code: str) -> Outcome:
        try:
            mean = float(self.trials.fixed_scores(code).mean())
            return Outcome(False, mean, self.trials.feedback(code), "played")
        except ProgramError as error:
            return _failed(str(error))


def _failed(failure: str) -> Outcome:
    return Outcome(False, feedback=f"The program could not play: {failure}", verdict="error")
