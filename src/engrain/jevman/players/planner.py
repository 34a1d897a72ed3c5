"""The planner: determinized search. Sample worlds that fit a request, search each, and average.

A request gives each actor's nearest tile but not its progress, and no clocks. The ghosts are
deterministic, so each world is a game that can be searched exactly.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from engrain import decision
from engrain.jevman.game import rules
from engrain.jevman.game.jit import Array, compiled, inner, record, records
from engrain.jevman.game.maze import NEIGHBOUR, WALL
from engrain.jevman.game.questions import JUNCTION, NONE, MazeQuestion, greedy_choice, pose
from engrain.jevman.game.rules import (
    PACMAN_SPEED,
    PLAYING,
    GameState,
)
from engrain.jevman.game.scheduler import TICK_SECONDS
from engrain.jevman.players.determinize import Determinization, determinize
from engrain.jevman.players.value_network import (
    HIDDEN,
    MOST_FEATURES,
    STRIDE_END,
    STRIDE_SECONDS,
    WARY_SQUARED,
    play_corridor,
    stride,
    value,
)
from engrain.jevman.protocol.decode import Observation, read_request


class Search(NamedTuple):
    """How hard to think. The budgets count corridors played, so answers never depend on load."""

    junction_nodes: int = 2000
    escape_nodes: int = 700
    width: int = 6
    """Positions kept at each depth."""
    depth: int = 10
    """Corridors looked ahead."""
    trust: float = 0.9
    """The weight of each depth's verdict, relative to the one before."""
    life_points: float = 5000.0
    """The charge for losing a life with all three in hand. It rises as they run out."""
    turn_back_points: float = 150.0
    """What turning back must promise, lest noise have Pac-Man dither."""
    hopeless_points: float = 1500.0
    """An option is dropped once it trails by this much over the root of the worlds searched."""


@dataclass(slots=True)
class Node:
    game: GameState
    gain: float
    """Points won on the way here, less the charges."""
    worth: float
    """The gain, plus the value of the position."""
    forced: int
    """The direction that the benchmark's fruit check will impose here, or NONE."""


class _Work(NamedTuple):
    search: Search
    life_points: float
    weights: Array
    nodes: list[Node]
    """The root, then a pool for even depths and one for odd."""
    beam: Array
    """[pool]: the indices of its best nodes, best first."""
    features: Array
    hidden: Array
    question: MazeQuestion


_ROOT = 0
_MOST_WORLDS = 64
_POINTS_A_NAT = 100.0  # Only for showing probabilities: the choice is always the best option.


@compiled
def rate_options(
    observation: Observation,
    weights: Array,
    search: Search,
    world: Determinization,
    nodes: list[Node],
) -> Array:
    """The points by which each option trails the best. `world` and `nodes` are scratch.

    If no world gets as far as the junction, the greedy rule picks.
    """
    question, seen = observation.question, observation.game
    life_points = search.life_points * 3 / max(seen.lives, 1)
    beam, features = np.zeros((2, search.width), np.int64), np.zeros(MOST_FEATURES, np.int32)
    hidden = np.zeros(HIDDEN, np.float32)
    work = _Work(search, life_points, weights, nodes, beam, features, hidden, world.question)
    budget = search.junction_nodes if question.kind == JUNCTION else search.escape_nodes
    totals, behind = np.zeros(4), np.zeros(4)
    contenders, worlds, cost = question.count, 0, 0
    for _ in range(_MOST_WORLDS):
        if contenders <= 1 or cost > budget:
            break
        determinize(observation, world)
        if question.kind == JUNCTION and not _reaches(world.game, question.tile):
            continue
        cost, best, worlds = 0, -np.inf, worlds + 1
        for index in range(question.count):
            if totals[index] > -np.inf:
                nodes[_ROOT].game = world.game
                _take_option(nodes[_ROOT], question, index, work)
                worth, played = _search(work)
                totals[index] += worth
                cost, best = cost + played, max(best, totals[index])
        budget -= cost
        for index in range(question.count):
            if totals[index] > -np.inf:
                behind[index] = (best - totals[index]) / worlds
                if worlds > 1 and behind[index] > search.hopeless_points / worlds**0.5:
                    totals[index], contenders = -np.inf, contenders - 1
    if not worlds:
        for index in range(question.count):
            is_greedy = question.options[index].direction == greedy_choice(seen, question)
            behind[index] = 0 if is_greedy else _POINTS_A_NAT
    return behind


@inner
def _fall_in_step(game: GameState) -> None:
    """Make one short stride, so that the rest end where `play_corridor` needs them to."""
    _nudge(game, (STRIDE_END - game.pacman.progress) % 0.5 / PACMAN_SPEED)
    if _is_under_way(game):
        stride(game, STRIDE_SECONDS)


@inner
def _nudge(game: GameState, seconds: float) -> None:
    if _is_under_way(game):
        stride(game, seconds)
    if _is_under_way(game):
        rules.move_ghosts(game, seconds)
        rules.collide(game, WARY_SQUARED)


@inner
def _is_under_way(game: GameState) -> bool:
    return game.status == PLAYING and not game.waiting


@inner
def _reaches(game: GameState, junction: int) -> bool:
    """Play up to the junction asked about. A world that never gets there says nothing about it."""
    epoch = game.pacman.epoch
    _fall_in_step(game)
    play_corridor(game, 0.0)
    return game.status == PLAYING and game.pacman.tile == junction and game.pacman.epoch == epoch


@inner
def _take_option(node: Node, question: MazeQuestion, index: int, work: _Work) -> None:
    game, gain = node.game, -float(node.game.score)
    if question.kind == JUNCTION:
        rules.turn(game, question.options[index].direction)
    else:
        _nudge(game, TICK_SECONDS)  # The answer takes a frame to come.
        if index and _is_under_way(game):
            rules.turn_back(game)
        if index:
            gain -= work.search.turn_back_points
        _fall_in_step(game)
    _play(node, gain + game.score, work)


@inner
def _play(node: Node, gain: float, work: _Work) -> None:
    """Play a node's corridor. With a fruit about, the greedy rule may take the turn at its end."""
    game, question = node.game, work.question
    had_fruit, hunted, route = game.fruit_left > 0, game.fright_left > 0, NONE
    if had_fruit:
        pose(game, JUNCTION, question)
        route = question.fruit_route
    node.gain = gain + play_corridor(game, work.life_points)
    node.worth = node.gain + value(game, work.weights, work.features, work.hidden)
    node.forced = NONE
    if had_fruit and game.fruit_left > 0 and hunted == (game.fright_left > 0):
        pose(game, JUNCTION, question)
        if question.fruit_route != route:
            node.forced = greedy_choice(game, question)


@inner
def _search(work: _Work) -> tuple[float, int]:
    """A beam search from the root. Returns its worth and the number of corridors played.

    The worth blends the best found at every depth: the deepest knows most, but also rests most
    on what was sampled.
    """
    nodes, beam, search = work.nodes, work.beam, work.search
    beam[0, 0], kept = _ROOT, 1
    finished = -np.inf  # The best line that has cleared the level.
    total, weights, weight, played = 0.0, 0.0, 1.0, 1
    for depth in range(search.depth):
        parents, children = beam[depth % 2], beam[1 - depth % 2]
        count, kept, free = kept, 0, 1 + depth % 2 * 4 * search.width
        for parent in parents[:count]:
            if nodes[parent].game.status != PLAYING:
                finished = max(finished, nodes[parent].worth)
                continue
            for direction in range(4):
                is_exit = NEIGHBOUR[nodes[parent].game.pacman.tile, direction] != WALL
                if is_exit and nodes[parent].forced in (NONE, direction):
                    nodes[free].game = nodes[parent].game
                    rules.turn(nodes[free].game, direction)
                    _play(nodes[free], nodes[parent].gain, work)
                    kept = _insert(children, kept, free, nodes)
                    free, played = free + 1, played + 1
        total += weight * (max(finished, nodes[children[0]].worth) if kept else finished)
        weights, weight = weights + weight, weight * search.trust
    return total / weights, played


@inner
def _insert(beam: Array, kept: int, newcomer: int, nodes: list[Node]) -> int:
    """Insert a node in a beam that is sorted best first. Returns the beam's new size."""
    place = kept
    while place > 0 and nodes[beam[place - 1]].worth < nodes[newcomer].worth:
        if place < len(beam):
            beam[place] = beam[place - 1]
        place -= 1
    if place < len(beam):
        beam[place] = newcomer
    return min(kept + 1, len(beam))


class Planner:
    """The planner as a policy. It keeps nothing between questions, so threads may share it."""

    def __init__(self, weights: Array, search: Search | None = None) -> None:
        self.weights, self.search = weights, search or Search()
        self._rate(record(Observation))  # Compiles the search.

    def decide(
        self, state: decision.Content, question: decision.Question, question_id: str
    ) -> dict[str, float]:
        probabilities = np.exp(-self._rate(read_request(state, question)) / _POINTS_A_NAT)
        return dict(zip(question.options, probabilities.tolist(), strict=False))

    def _rate(self, observation: Observation) -> Array:
        nodes = records(Node, 1 + 2 * 4 * self.search.width)
        return rate_options(observation, self.weights, self.search, record(Determinization), nodes)
