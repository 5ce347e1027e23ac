"""Stable-Baselines3's PPO as `--agent ppo` sets it up. docs/ppo.md gives the reasons."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3 import PPO
from stable_baselines3.common.policies import ActorCriticPolicy
from torch import Tensor
from torch.distributions import Categorical, Normal

from planshape.envs.wrappers.progress_view import KEY
from planshape.learning.deep.layers import Trunk, Value
from planshape.shaping.stalls import Stalls

VALUE_WEIGHT = 0.5
STALL_EXPLORATION = 3.0
"""In a full stall, the weight of keeping all actions in play, as a multiple of `ent_coef`."""
MOST_LOG_SPREAD = 3.0
"""Of continuous actions. While no reward comes, entropy widens them until they overflow."""
PICTURE_LEARNING_RATE = 1 / 8
"""Convolutions get this share of the learning rate, which makes it the usual one for Atari."""


class PpoPolicy(ActorCriticPolicy):
    """An actor and a critic on one trunk. It keeps more actions in play where episodes stall."""

    features_extractor: Trunk
    value_net: Value
    stalls: Stalls | None = None

    def __init__(self, *arguments: Any, width: int, **keywords: Any) -> None:
        keywords |= {
            "features_extractor_class": Trunk,
            "features_extractor_kwargs": {"width": width},
        }
        keywords |= {"net_arch": [width // 2], "activation_fn": torch.nn.ReLU}
        super().__init__(*arguments, **keywords)
        self.value_net = Value(self.value_net.in_features)
        self.optimizer = torch.optim.Adam(self.parameters(), eps=1e-5, fused=True)
        if isinstance(box := self.action_space, spaces.Box):
            low, high = torch.tensor(np.reshape([box.low, box.high], (2, -1)), dtype=torch.float32)
            self.centre = torch.nn.Parameter((low + high) / 2, requires_grad=False)
            self.radius = torch.nn.Parameter((high - low).clamp(1e-9) / 2, requires_grad=False)

    def evaluate_actions(self, obs: Any, actions: Tensor) -> tuple[Tensor, Tensor, Tensor | None]:
        values, log_probability, entropy = super().evaluate_actions(obs, actions)
        if self.stalls and entropy is not None:
            weight = self.stalls.weight(achieved(obs, self.stalls).cpu().numpy())
            entropy = entropy + STALL_EXPLORATION * entropy.new_tensor(weight) * self._openness()
        return values, log_probability, entropy

    def _openness(self) -> Any:
        """Rises as the actions that the policy has given up become likely again.

        Entropy does not: it has no gradient for an action that is never taken, nor for a mean.
        """
        latest = self.action_dist.distribution
        if isinstance(latest, Categorical):
            return latest.logits.mean(-1)
        if isinstance(latest, Normal):
            return -((latest.mean - self.centre) / self.radius).square().sum(-1)
        return self.action_dist.entropy()

    def _get_action_dist_from_latent(self, latent_pi: Tensor) -> Any:
        """Continuous actions are learned as if their bounds were −1 and 1."""
        if not isinstance(self.action_space, spaces.Box):
            return super()._get_action_dist_from_latent(latent_pi)
        mean = self.centre + self.radius * self.action_net(latent_pi)
        return self.action_dist.proba_distribution(mean, self.log_std + self.radius.log())


class Ppo(PPO):
    """Keeps the policy's stalls, and the scales of its inputs and values, up to date."""

    policy: PpoPolicy

    def __init__(self, env: Any, width: int, **keywords: Any) -> None:
        if isinstance(env.observation_space, spaces.Dict):
            keywords["learning_rate"] *= PICTURE_LEARNING_RATE
        keywords |= {"policy": PpoPolicy, "policy_kwargs": {"width": width}}
        super().__init__(env=env, **keywords)
        if env.has_attr("plan"):
            self.policy.stalls = Stalls.start(env.get_attr("plan")[0])

    def train(self) -> None:
        buffer, critic = self.rollout_buffer, self.policy.value_net
        is_first = self.num_timesteps == buffer.rewards.size
        if is_first and self.gamma < 1 and (usual := float(np.median(buffer.rewards))):
            # Start from the value of an env's constant pay, such as −1, whose errors would
            # otherwise drown the bonuses. This rollout was valued without it, and is dropped.
            critic.mean = usual / (1 - self.gamma)
            return
        critic.observe(buffer.returns)
        self.vf_coef = VALUE_WEIGHT / critic.spread**2
        super().train()
        self.policy.features_extractor.observe(buffer.observations)
        if isinstance(self.action_space, spaces.Box):
            self.policy.log_std.data.clamp_(max=MOST_LOG_SPREAD)

    def _update_info_buffer(self, infos: Any, dones: Any = None) -> None:
        super()._update_info_buffer(infos, dones)
        for env in np.flatnonzero(dones):
            if stalls := self.policy.stalls:
                last = achieved(infos[env]["terminal_observation"], stalls)
                self.policy.stalls = stalls.update(last, True, infos[env]["is_success"])


def achieved(observations: Any, stalls: Stalls) -> Any:
    """The bit for each subgoal, with which an observation ends."""
    progress = observations[KEY] if isinstance(observations, dict) else observations
    return progress[..., progress.shape[-1] - len(stalls.waits_for) :]
