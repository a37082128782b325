"""The action-scoring network as a policy for sb3-contrib's `MaskablePPO`.

Users' saved models name `ScoringPolicy` by this module's path, so that path must keep working.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import ArrayLike
from sb3_contrib.common.maskable.distributions import MaskableDistribution
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.torch_layers import CombinedExtractor
from stable_baselines3.common.type_aliases import Schedule
from torch import Tensor, nn

from hiddenranks import _upgrade
from hiddenranks._common.errors import InputError, warn_ignored
from hiddenranks.agents.networks.architecture import features_with, widths_in
from hiddenranks.agents.networks.scorer import ILLEGAL, SCORER_OF, Choices, Scorer

_KEYS = ("observation", "summary", "action_mask")
_ALTERED = (
    "ScoringPolicy needs the game's own observations, but {}. Leave out wrappers that change "
    "them, such as VecFrameStack, or give VecNormalize norm_obs=False"
)

_OWN = "for a network of your own, use MultiInputPolicy"
# SB3's keywords that shape networks which this policy does not have, and their harmless values.
_IGNORED: dict[str, tuple[list[Any], str]] = {
    "net_arch": ([], "give the layers' sizes as hidden and value_hidden"),
    "activation_fn": ([nn.ReLU], f"the layers that hidden sizes always use ReLU; {_OWN}"),
    "ortho_init": ([True], f"its initial weights are always orthogonal; {_OWN}"),
    "features_extractor_class": ([CombinedExtractor], f"hidden sizes its only layers; {_OWN}"),
    "features_extractor_kwargs": ([{}], f"hidden sizes its only layers; {_OWN}"),
    "share_features_extractor": ([True], "the hidden and value_hidden layers share nothing"),
    "normalize_images": ([True], f"its observations are not images; {_OWN}"),
}


class ScoringPolicy(MaskableActorCriticPolicy):
    """A policy for SB3's `MaskablePPO` that scores each legal action of a `features` observation.

    It goes by the observation's own mask, so an `action_masks` argument can rule out more actions,
    but cannot allow an illegal one. `MaskablePPO` passes the first three arguments, and the rest
    from its `policy_kwargs`.

    Args:
        observation_space: The space of an environment made with `observation="features"` or
            `"features_v1"`.
        action_space: That environment's action space.
        lr_schedule: The learning rate, by the share of training that is left.
        hidden: The sizes of the policy's hidden layers.
        value_hidden: The sizes of the value network's hidden layers.
        **options: For `MaskableActorCriticPolicy`, such as `optimizer_class`. Those that shape
            SB3's own networks, such as `net_arch`, are ignored with a warning.
    """

    def __init__(
        self,
        observation_space: spaces.Space[Any],
        action_space: spaces.Space[Any],
        lr_schedule: Schedule,
        hidden: Sequence[int] = (32, 32),
        value_hidden: Sequence[int] = (64, 64),
        **options: Any,
    ) -> None:
        _check_spaces(observation_space, action_space)
        for keyword, (usual, advice) in _IGNORED.items():
            if options.pop(keyword, None) not in (None, *usual):
                warn_ignored(f"ScoringPolicy's {keyword}", advice)
        self._sizes = {"hidden": list(hidden), "value_hidden": list(value_hidden)}
        options["features_extractor_class"] = CombinedExtractor
        super().__init__(observation_space, action_space, lr_schedule, **options)

    @classmethod
    def load(cls, path: str, device: torch.device | str = "auto") -> Self:
        """Read a policy that `save` wrote. The file is a pickle, so load only one that you trust.

        Args:
            path: The file.
            device: For torch.
        """
        with _upgrade.reading_sb3_policy():
            return super().load(path, device)

    def _build(self, lr_schedule: Schedule) -> None:
        """A `Scorer` takes the place of all of SB3's networks."""
        scorer = SCORER_OF[features_with(*widths_in(self.observation_space))]
        self.scorer: Scorer = scorer(self.observation_space, self.action_space, **self._sizes)
        settings = {"lr": lr_schedule(1), **self.optimizer_kwargs}
        self.optimizer = self.optimizer_class(self.parameters(), **settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        usual = super()._get_constructor_parameters()
        return {key: usual[key] for key in usual.keys() - _IGNORED.keys()} | self._sizes

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        self._check(obs)
        policy = self.scorer.distribution(_choices(obs, action_masks))
        slots = policy.mode() if deterministic else policy.sample()
        actions = _action_in(obs["action_mask"], slots)
        return actions, self.predict_values(obs), policy.log_prob(slots)

    def predict_values(self, obs: Any) -> Tensor:
        return self.scorer.values(obs["summary"])

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        choices = _choices(obs, action_masks)
        slots = _slot_of(obs["action_mask"], actions)
        policy = self.scorer.distribution(choices)
        entropy = policy.entropy()
        return self.scorer.values(choices.summaries), policy.log_prob(slots), entropy

    def get_distribution(self, obs: Any, action_masks: Any = None) -> MaskableDistribution:
        self._check(obs)
        choices = _choices(obs, action_masks)
        legal = obs["action_mask"].bool()
        log_probs = self.scorer.distribution(choices).log_probs
        logits = log_probs.new_full(legal.shape, ILLEGAL)
        allowed = legal if action_masks is None else legal & _as_masks(legal, action_masks)
        logits[allowed] = log_probs[choices.decision, choices.slot]
        return self.action_dist.proba_distribution(action_logits=logits)

    def _check(self, obs: Mapping[str, Tensor]) -> None:
        """The spaces do not tell all: `VecNormalize` changes observations and leaves them be."""
        space: Any = self.observation_space
        for key in _KEYS:
            dtype = obs[key].dtype
            shape = tuple(obs[key].shape[1:])
            if dtype != torch.int8 or shape != space[key].shape:
                found = f"{key!r} is {dtype} of shape {shape}, not int8 of shape {space[key].shape}"
                raise InputError(_ALTERED.format(found))


def _check_spaces(seen: spaces.Space[Any], actions: spaces.Space[Any]) -> None:
    if not isinstance(seen, spaces.Dict) or not seen.spaces.keys() >= set(_KEYS):
        raise InputError('ScoringPolicy needs an environment made with observation="features"')
    shape = seen["action_mask"].shape
    if not isinstance(actions, spaces.Discrete) or shape != (actions.n,):
        raise InputError(_ALTERED.format(f"a mask of shape {shape} does not fit {actions}"))
    for key in _KEYS:
        if seen[key].dtype != np.int8:
            raise InputError(_ALTERED.format(f"{key!r} is {seen[key].dtype}, not int8"))


def _choices(obs: Mapping[str, Tensor], action_masks: ArrayLike | None) -> Choices:
    """The legal actions that `action_masks` allows. They keep their slots, and leave gaps."""
    choices = Choices.of(obs)
    if action_masks is None:
        return choices
    legal = obs["action_mask"].bool()
    allowed = legal & _as_masks(legal, action_masks)
    if torch.equal(allowed, legal):
        return choices
    if (legal.any(1) & ~allowed.any(1)).any():
        raise InputError("action_masks rules out every legal action of a decision")
    kept = allowed[legal]
    return choices._replace(
        rows=choices.rows[kept], decision=choices.decision[kept], slot=choices.slot[kept]
    )


def _as_masks(legal: Tensor, action_masks: ArrayLike) -> Tensor:
    """A caller's masks, with the shape and device of `legal`, which is (n, actions)."""
    masks = torch.as_tensor(action_masks, dtype=torch.bool, device=legal.device)
    if masks.numel() != legal.numel():
        raise InputError(
            f"action_masks must have shape {tuple(legal.shape)}, not {tuple(masks.shape)}"
        )
    return masks.reshape(legal.shape)


def _slot_of(masks: Tensor, actions: Tensor) -> Tensor:
    """Each action's place among the legal ones."""
    running = masks.cumsum(1, dtype=torch.int16)
    return running.gather(1, actions.long().view(-1, 1)).squeeze(1).long() - 1


def _action_in(masks: Tensor, slots: Tensor) -> Tensor:
    """The number of each decision's `slots`-th legal action; 0 where none is legal."""
    running = masks.cumsum(1, dtype=torch.int16)
    found = torch.searchsorted(running, slots.to(torch.int16).unsqueeze(1), right=True)
    return found.squeeze(1) % masks.shape[1]
