"""Players by name. Each is a `Policy`, so the arena and the server treat them alike."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from engrain import classifier, decision
from engrain.jevman.arena.standard import Responder
from engrain.jevman.players.baselines import Greedy, Heuristic, Random
from engrain.jevman.players.planner import Planner
from engrain.jevman.players.value_network import load_weights
from engrain.jevman.protocol.decode import is_about_the_maze
from engrain.jevman.protocol.encode import Json
from engrain.support.errors import UserError, suggest

SHIPPED = Path(__file__).parents[1] / "models"
KIND_OF_PLAYER = {
    "text": "trained",
    "steady": "trained",
    "planner": "trained",
    "cloned": "trained",
    "heuristic": "rules",
    "greedy": "rules",
    "random": "rules",
}
"""The built-in players, and what a submission must call them."""

LLM_PLAYER = "llm"
WEIGHTS_SUFFIX = ".npz"


@dataclass(frozen=True)
class Player:
    """A policy that also answers the benchmark's warm-up."""

    policy: decision.Policy

    @property
    def takes_milliseconds(self) -> bool:
        """Whether a server should ask it in threads, so that games need not queue."""
        return isinstance(self.policy, Planner)

    def decide(
        self, state: decision.Content, question: decision.Question, question_id: str
    ) -> Mapping[str, float]:
        if is_about_the_maze(question):
            return self.policy.decide(state, question, question_id)
        if question_id == "warmup":
            return dict.fromkeys(question.options, 1.0)
        raise decision.Unanswerable(
            "This is not a Jevman question: its options are not directions."
        )


def is_url(player: str) -> bool:
    return "://" in player


def load_player(name: str, models: Path | None = None, seed: int = 0) -> Player:
    """A built-in player, a task in `models`, or a planner on a file of weights: ready to answer."""
    return Player(_policy(name, models, seed))


def _policy(name: str, models: Path | None, seed: int) -> decision.Policy:
    match name:
        case "random":
            return Random(seed)
        case "greedy":
            return Greedy()
        case "heuristic":
            return Heuristic()
        case "text" | "steady" | "cloned":
            return _option_scorer(name, SHIPPED / name)
        case "planner":
            return Planner(load_weights(SHIPPED / f"planner{WEIGHTS_SUFFIX}"))
    if name == LLM_PLAYER:
        raise UserError(
            "The LLM plays only standard games: run `engrain jevman play --player llm`, with "
            "--out FOLDER for a recording to watch."
        )
    if name.endswith(WEIGHTS_SUFFIX):
        return Planner(load_weights(Path(name)))
    tasks = classifier.find_tasks(models)
    if name not in tasks:
        own = [task for task, folder in tasks.items() if not classifier.is_shipped(folder)]
        raise UserError(f"There is no player {name!r}: {suggest(name, [*KIND_OF_PLAYER, *own])}")
    return _option_scorer(name, tasks[name])


def _option_scorer(name: str, folder: Path) -> decision.Policy:
    model = classifier.Classifier.load(folder)
    if model.info.kind != "options":
        raise UserError(
            f"The task {name!r} cannot play, as it does not score described options: "
            "`engrain jevman train` makes one that does."
        )
    model.warm_up()
    return decision.ClassifierPolicy(model)


def as_endpoint(policy: decision.Policy, *, may_refuse: bool = False) -> Responder:
    """Answer requests in this process just as the server would.

    With `may_refuse`, an `Unanswerable` question is left to the benchmark's greedy rule.
    """

    def reply(request: Json) -> Json:
        answers = {}
        for name, body in request["questions"].items():
            question = decision.Choice.model_validate(body)
            try:
                probabilities = policy.decide(request["state"], question, name)
                answers[name] = decision.answer(question, probabilities)
            except decision.Unanswerable:
                if not may_refuse:
                    raise
        return {"answers": answers}

    return reply
