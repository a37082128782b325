"""Runs whose workers `torchrun` has started, on 127.0.0.1. `tests/machines` goes further."""

import json
import socket
import subprocess
import sys

from hiddenranks.train import train
from playing import TINY

SETTINGS = TINY | {"device": "cpu", "evaluation": {"games": 0, "anchors": []}}
PROGRAM = f"""
import json, os
from hiddenranks.envs import AgentError
from hiddenranks.train import PPO, resume, train

class Failing(PPO):
    def train(self):
        if os.environ["RANK"] == "1":
            raise ValueError("far from home")
        super().train()

options = {{"settings": {SETTINGS}, "progress": False}}
train("republic", steps=256, out="run", **options)
try:
    train("republic", steps=256, out="failed", algorithm=Failing, **options)
except AgentError as error:
    failure = str(error)
longer = resume("run", steps=512, progress=False)
whole = train("republic", steps=512, out="whole", **options)
print(json.dumps({{"failure": failure, "steps": longer.steps}}))
"""


def test_a_program_leads_one_run_after_another_with_the_weights_of_local_workers(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    line = f"--master-addr 127.0.0.1 --master-port {port} --nproc-per-node 2 program.py"
    done = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *line.split()],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    printed = json.loads(done.stdout)  # So only one process has gone through the program.
    assert printed["steps"] == 512
    assert "far from home" in printed["failure"]
    local = train("republic", steps=512, out=tmp_path / "local", settings=SETTINGS, workers=2)
    weights = [each / "weights.safetensors" for each in (local.folder, tmp_path / "whole")]
    assert weights[0].read_bytes() == weights[1].read_bytes()
