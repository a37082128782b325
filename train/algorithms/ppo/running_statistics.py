"""TrainingBatch norm and its like under PPO.

A rollout and its update both run the network in evaluation mode, so that they see one policy. The
running statistics then catch up after the update, before the next rollout.
"""

import torch
from torch import nn

from hiddenranks.train.algorithms.ppo.batch import TrainingBatch
from hiddenranks.train.algorithms.ppo.network_batch import NetworkBatch

# They would widen the statistics of what follows them, and are off whenever those are used.
_DROPOUTS = (
    nn.Dropout,
    nn.Dropout1d,
    nn.Dropout2d,
    nn.Dropout3d,
    nn.AlphaDropout,
    nn.FeatureAlphaDropout,
)


def refresh_statistics(policy: nn.Module, minibatch: TrainingBatch) -> None:
    """Run the policy's network and any critic once, in training mode and without gradients."""
    policy.train()
    for module in policy.modules():
        if isinstance(module, _DROPOUTS):
            module.eval()
    with torch.no_grad():
        for part in minibatch.parts:
            assert isinstance(part, NetworkBatch), "the compiled scorer has no such layer"
            if part.games_at_once > 1:  # One observation has no variance.
                part.waiting = ()
                part.logits_of(part.learning.network)
                part.other_errors()
    policy.eval()
