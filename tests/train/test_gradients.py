import pytest
import torch

from hiddenranks._jobs.process_group import ProcessGroup
from hiddenranks.train.gradients import average_and_clip


def parameters():
    generator = torch.Generator().manual_seed(0)
    found = [
        torch.zeros(3, 4),
        torch.zeros(5, dtype=torch.float64),
        torch.zeros(()),
        torch.zeros(2, 3, 2, 2).to(memory_format=torch.channels_last),
    ]
    for each in found:
        each.grad = torch.empty_like(each).normal_(generator=generator)
    return [*found, torch.zeros(2)]


@pytest.mark.parametrize("max_norm", [0.5, 100])
def test_clipping_is_torchs(max_norm):
    ours, torchs = parameters(), parameters()
    norm = average_and_clip(ProcessGroup(), ours, max_norm)
    assert norm == pytest.approx(torch.nn.utils.clip_grad_norm_(torchs, max_norm).item())
    torch.testing.assert_close(
        [each.grad for each in ours], [each.grad for each in torchs], check_stride=True
    )
