"""Which inputs obey the statement, by the LLM's validator, and which bounds they fall short of."""

import json
from collections.abc import Sequence

from pydantic import BaseModel, ValidationError

from engrain.flow.stress.tools.generator import last_words
from engrain.judge import Function, Problem
from engrain.sandbox import Job, Limits, Sandbox, script

_LIMITS = Limits(seconds=15, memory_mib=2048)
_LARGE_BOUND = 1000  # Below this, speed and overflow are no concern.
_FEW_CASES = 10
_NEAR = 4  # An input is near a bound if it is within this factor of it.


class Validation(BaseModel):
    faults: list[str]
    """Why each input is rejected. Empty for a valid one."""
    bounds: dict[str, list[int | float]] = {}
    """The constants that each value is compared with."""
    reached: list[dict[str, int | float]]
    """The largest magnitude of each value, in each input."""


class Validator:
    """Judges each input once."""

    def __init__(self, code: str, problem: Problem, sandbox: Sandbox) -> None:
        self._code, self._sandbox = code, sandbox
        self._function = problem.interface.name if isinstance(problem.interface, Function) else None
        self._known: dict[str, tuple[str, dict[str, int | float]]] = {}
        self.bounds: dict[str, list[int | float]] = {}

    def faults(self, inputs: Sequence[str]) -> list[str]:
        if new := [given for given in dict.fromkeys(inputs) if given not in self._known]:
            batch = self._validate(new)
            self.bounds = batch.bounds or self.bounds
            self._known |= zip(new, zip(batch.faults, batch.reached, strict=True), strict=True)
        return [self._known[given][0] for given in inputs]

    def valid(self, inputs: Sequence[str]) -> list[str]:
        return [
            given for given, fault in zip(inputs, self.faults(inputs), strict=True) if not fault
        ]

    @property
    def large_bounds(self) -> dict[str, float]:
        largest = {name: max(map(abs, bounds)) for name, bounds in self.bounds.items()}
        return {name: bound for name, bound in largest.items() if bound >= _LARGE_BOUND}

    def missed_bounds(self, inputs: Sequence[str]) -> dict[str, float]:
        """The large bounds that none of these valid inputs comes near."""
        return {
            name: bound
            for name, bound in self.large_bounds.items()
            if all(_NEAR * self._reach(name, given) < bound for given in inputs)
        }

    def _reach(self, name: str, given: str) -> float:
        """An input of a few long cases need not also have the most cases that there can be."""
        value = self._known[given][1].get(name, 0)
        counts_cases = value <= _FEW_CASES and given[:20].partition("\n")[0].strip() == str(value)
        return max(value, len(given) * counts_cases)

    def _validate(self, inputs: list[str]) -> Validation:
        job = json.dumps([self._code, self._function, inputs])
        run = self._sandbox.run(
            Job(script("engrain.flow.stress.tools.validator_harness"), job, _LIMITS)
        )
        try:
            validation = Validation.model_validate_json(run.output)
            if len(validation.faults) == len(validation.reached) == len(inputs):
                return validation
        except ValidationError:
            pass
        return Validation(faults=[last_words(run)] * len(inputs), reached=[{}] * len(inputs))
