"""Training a policy on game score, by proximal policy optimisation (PPO: Schulman et al., 2017)."""

from dataclasses import dataclass

import numpy as np

from engrain.jevman.game.jit import Array
from engrain.jevman.players.value_network import MOST_FEATURES, UNIT
from engrain.jevman.training.critic import critic_values
from engrain.jevman.training.policy import PolicyNetwork, masked_softmax
from engrain.jevman.training.td import fit_values
from engrain.jevman.training.vector_env import VectorEnv, offered_in

GAMES = 512
_TURNS = 32  # Questions answered in each game between updates.
DECISIONS_A_BATCH = GAMES * _TURNS
_LEARNING_RATE, _CRITIC_LEARNING_RATE = 2e-3, 5e-4
_ENTROPY_BONUS = 0.04  # The reward for keeping options open, against advantages of unit spread.
_HORIZON_SECONDS = 30.0  # Points this far ahead count for 1/e.
_GAE_LAMBDA = 0.94  # How far to trust what followed over the critic. Scores halve at 0.6.
_POINTS_A_LIFE = 3000.0
_CLIP = 0.2  # How far one batch may move the probability of an action, as a share of it.


@dataclass(frozen=True)
class _Step:
    """One question from each game, the action taken, and the probability that it had."""

    features: Array
    offered: Array
    actions: Array
    probabilities: Array


class PPO:
    """Plays games and improves `policy` and `critic` in place.

    `delays` are the frames that answers take to arrive. The games take these in turn.
    """

    def __init__(
        self, policy: PolicyNetwork, critic: Array, seed: int, delays: tuple[int, ...] = (1,)
    ) -> None:
        self.policy, self.critic, self._random = policy, critic, np.random.default_rng(seed)
        self._env = VectorEnv(range(seed, seed + GAMES), np.resize(delays, GAMES))

    def improve(self, pace: float) -> None:
        """Play a batch and learn from it. `pace` scales the learning rates and the exploration.

        At a `pace` of 0 the critic alone learns.
        """
        steps, states, advantages, returns = self._rollout()
        order = self._random.permutation(returns.size)
        critic_rate = _CRITIC_LEARNING_RATE * (max(pace, 0.2) if pace else 1)
        fit_values(
            self.critic, states.reshape(-1, MOST_FEATURES), returns.ravel(), order, critic_rate
        )
        if pace:
            advantages = (advantages - advantages.mean()) / advantages.std()
            for index in self._random.permutation(_TURNS):
                self._update(steps[index], advantages[index], pace)

    def _rollout(self) -> tuple[list[_Step], Array, Array, Array]:
        """The steps, the critic's features for them, their advantages and their returns."""
        env, turns = self._env, self._env.turns
        states = np.zeros((_TURNS + 1, GAMES, MOST_FEATURES), np.int32)
        steps, values, rewards, discounts = [], [], [], []
        for state in states[:-1]:
            values.append(critic_values(env.matches, np.asarray(turns), self.critic, state))
            features, offered = self.policy.featurise(turns), offered_in(turns)
            logits, _ = self.policy.logits(features, offered)
            actions = (logits + self._random.gumbel(size=logits.shape)).argmax(axis=1)
            probabilities = masked_softmax(logits)[np.arange(GAMES), actions]
            steps.append(_Step(features, offered, actions, probabilities))
            env.step(actions)
            rewards.append((turns.points - _POINTS_A_LIFE * turns.lives_lost) / UNIT)
            discounts.append(np.exp(-turns.seconds / _HORIZON_SECONDS))
        values.append(critic_values(env.matches, np.asarray(turns), self.critic, states[-1]))
        advantages = np.zeros((_TURNS + 1, GAMES))
        for now in reversed(range(_TURNS)):  # Generalised advantage estimation (GAE).
            later = values[now + 1] + _GAE_LAMBDA * advantages[now + 1]
            advantages[now] = rewards[now] + discounts[now] * later - values[now]
        return steps, states, advantages[:-1].astype(np.float32), (advantages + values)[:-1]

    def _update(self, step: _Step, advantages: Array, pace: float) -> None:
        """Ascend the clipped objective and the entropy bonus."""
        logits, activations = self.policy.logits(step.features, step.offered)
        probabilities, taken = masked_softmax(logits), np.eye(4, dtype=np.float32)[step.actions]
        ratio = (probabilities * taken).sum(axis=1) / step.probabilities
        within_clip = np.sign(advantages) * (ratio - 1) < _CLIP
        weight = np.minimum(ratio, 4) * advantages * within_clip
        gradient = weight[:, None] * (taken - probabilities)
        surprise = -np.log(probabilities + 1e-12)
        entropy = (probabilities * surprise).sum(axis=1, keepdims=True)
        gradient += _ENTROPY_BONUS * pace * probabilities * (surprise - entropy)
        self.policy.ascend(activations, gradient, step.offered, _LEARNING_RATE * pace)
