"""Read the network in a file of Stable-Baselines3's `model.save`, and none of its pickles.

Beside each pickle the file describes the object in JSON, which is enough to name the library's own
classes. The spaces are the env's: the weights show which reading of them the model had.
"""

import io
import json
import re
import zipfile
from contextlib import suppress
from typing import Any

import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space, is_image_space_channels_first
from stable_baselines3.common.vec_env import VecTransposeImage

from planshape.errors import InputError
from planshape.files import StrPath
from planshape.inspection.episode import Stepped, spaces_of
from planshape.inspection.networks import AS_TRAINED, NO_STATISTICS, OWN_CODE, readings
from planshape.learning.deep.sb3_learner import layer_named
from planshape.shaping.plan import CompiledPlan


def read_model(path: StrPath, plan: CompiledPlan, stepped: Stepped) -> Any:
    try:
        with zipfile.ZipFile(path) as archive:
            data, tensors = json.loads(archive.read("data")), io.BytesIO(archive.read("policy.pth"))
        weights = torch.load(tensors, map_location="cpu", weights_only=True)
        about = data["policy_class"]  # Its `__init__` reads "<function Name.__init__ at ...>".
        kind = layer_named(f"{about['__module__']}:{re.split('[ .]', about['__init__'])[1]}")
        options = {
            name: layer_named(value.split("'")[1]) if name.endswith(("_fn", "_class")) else value
            for name, value in data["policy_kwargs"].items()
            if not name.startswith((":", "optimizer_"))
        }
    except Exception as error:
        cause = "is damaged, or its network has parts that are not Torch's or Stable-Baselines3's"
        raise InputError(f"{path} {cause}; {OWN_CODE}", str(path)) from error
    if data.get("_last_original_obs"):
        raise InputError(NO_STATISTICS, str(path))
    options |= {"use_sde": True} if data.get("use_sde") else {}
    observation_space, action_space = spaces_of(stepped)
    for space, _ in readings(observation_space, plan.tracker()):
        with suppress(Exception):  # The class refuses such a space, or the weights do not fit it.
            network = kind(_channels_first(space), action_space, lambda _: 0.0, **options)
            network.load_state_dict(weights)
            return network
    raise InputError(
        f"the network in {path} does not fit the env's spaces, {observation_space!s:.200} and "
        f"{action_space}; {AS_TRAINED}",
        str(path),
    )


def _channels_first(space: Any) -> Any:
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _channels_first(part)) for key, part in space.items()])
    is_last = is_image_space(space) and not is_image_space_channels_first(space)
    return VecTransposeImage.transpose_space(space) if is_last else space
