"""The two ends of PPO's network, which make it indifferent to an env's units."""

from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, CombinedExtractor
from torch import Tensor, nn

from planshape.envs.features import VECTOR

LEAST_VARIANCE = 0.1
"""Added to an input's variance, in units of its range squared, so that rare bits stay moderate."""
RETURN_MEMORY = 10
"""About this many rollouts set the scale of values."""
LEAST_RETURN_VARIANCE = 1e-4


class Standardise(nn.Module):
    """Centres and scales each input by all that it has been shown."""

    mean: Tensor
    scale: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("scale", torch.ones(width))
        self._batches = 0

    def observe(self, batch: Tensor) -> None:
        if not self._batches:
            self._variance, self._low, self._high = 0 * self.mean, batch[0], batch[0]
        self._batches += 1
        share, mean = 1 / self._batches, batch.mean(0)
        variance = (batch - mean).square().mean(0) + (1 - share) * (mean - self.mean).square()
        self._variance.lerp_(variance, share)
        self.mean.lerp_(mean, share)
        self._low, self._high = self._low.minimum(batch.amin(0)), self._high.maximum(batch.amax(0))
        spread = torch.where(self._high > self._low, self._high - self._low, 1)
        self.scale = (self._variance + LEAST_VARIANCE * spread.square()).rsqrt()

    def forward(self, inputs: Tensor) -> Tensor:
        return (inputs - self.mean).mul_(self.scale)


class Trunk(BaseFeaturesExtractor):
    """The layers that actor and critic share. Pictures first go through convolutions."""

    def __init__(self, space: Any, width: int) -> None:
        super().__init__(space, width)
        has_pictures = isinstance(space, spaces.Dict)
        self.join = CombinedExtractor(space) if has_pictures else None
        vector = space.spaces.get(VECTOR) if has_pictures else space
        self.standardise = Standardise(vector.shape[0] if vector else 0)
        self.layer = nn.Linear(self.join.features_dim if self.join else space.shape[0], width)

    def observe(self, observations: Any) -> None:
        vectors = observations.get(VECTOR) if self.join else observations
        if vectors is not None:
            self.standardise.observe(torch.as_tensor(vectors, device=self.layer.weight.device))

    def forward(self, inputs: Any) -> Tensor:
        if self.join and VECTOR in inputs:
            inputs = inputs | {VECTOR: self.standardise(inputs[VECTOR])}
        return torch.relu(self.layer(self.join(inputs) if self.join else self.standardise(inputs)))


class Value(nn.Linear):
    """Learns in units of the returns' spread, as PopArt does (van Hasselt et al. 2016).

    It starts flat, so that the first rewards are not lost among a random critic's errors.
    """

    def __init__(self, width: int) -> None:
        super().__init__(width, 1)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        self.mean, self.spread, self._variance, self._batches = 0.0, 1.0, 0.0, 0

    @torch.no_grad()
    def observe(self, returns: Any) -> None:
        """Change the units to suit these returns. The values stay as they were."""
        self._batches += 1
        share, shift = 1 / min(self._batches, RETURN_MEMORY), float(returns.mean()) - self.mean
        self._variance += share * (float(returns.var()) + (1 - share) * shift**2 - self._variance)
        spread = (self._variance + LEAST_RETURN_VARIANCE) ** 0.5
        self.weight.mul_(self.spread / spread)
        self.bias.mul_(self.spread).sub_(share * shift).div_(spread)
        self.mean, self.spread = self.mean + share * shift, spread

    def forward(self, inputs: Tensor) -> Tensor:
        return super().forward(inputs) * self.spread + self.mean
