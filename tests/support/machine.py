"""A Linux machine in miniature: its own network, name, processes, disk and copy of hiddenranks.

It has no route to anything but the machines that it is wired to.
"""

import os
import secrets
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil

import hiddenranks

SUPPORT = Path(__file__).parent
TOKEN = secrets.token_hex(16)
_SEPARATE = "unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc"
_BOOT = "mount -t tmpfs none /mnt; mount -t tmpfs none /dev/shm; hostname {}; echo; exec sleep 1d"
# Ray would look for the route to a public server to learn its own address.
_KNOWN_ADDRESS = """from ray._private import services
services.node_ip_address_from_perspective = lambda address=None: "{}"
"""


class Machine:
    def __init__(self, name, address):
        self.address, self.home = address, Path("/mnt", name)
        boot = [*_SEPARATE.split(), "sh", "-ec", _BOOT.format(name)]
        self._holder = subprocess.Popen(boot, stdout=subprocess.PIPE)
        assert self._holder.stdout.readline(), "namespaces need Linux, and root"
        self.pid = psutil.Process(self._holder.pid).children()[0].pid
        self.disk = Path(f"/proc/{self.pid}/root{self.home}")  # its home, as we reach it
        for folder in ("work", "tmp"):
            (self.disk / folder).mkdir(parents=True)
        shutil.copytree(Path(hiddenranks.__file__).parent, self.disk / "lib/hiddenranks")
        shutil.copy(SUPPORT / "ray_node.py", self.disk)
        (self.disk / "lib/sitecustomize.py").write_text(_KNOWN_ADDRESS.format(address))
        self.shell("ip link set lo up")

    def start(self, line, **options):
        settings = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "HOME": str(self.home),
            "TMPDIR": str(self.home / "tmp"),
            "PYTHONPATH": str(self.home / "lib"),
            "PYTHONUNBUFFERED": "1",
            "RAY_worker_niceness": "0",
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": TOKEN,
        }
        inside = ["sh", "-ec", f"cd {shlex.quote(str(self.home))}/work; {line}"]
        enter = ["nsenter", f"--target={self.pid}", "--all"]
        return subprocess.Popen([*enter, *inside], env=settings, text=True, **options)

    def shell(self, line):
        process = self.start(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        output, errors = process.communicate(timeout=900)
        assert process.returncode == 0, errors
        return output

    def become_switch(self):
        self.shell(f"ip link add net type bridge; {self._take_address}")

    def plug_into(self, switch):
        port = f"port{self.pid}"
        cable = f"ip link add net netns {self.pid} type veth peer name {port} netns {switch.pid}"
        subprocess.run(cable.split(), check=True)
        switch.shell(f"ip link set {port} master net up")
        self.shell(self._take_address)

    @property
    def _take_address(self):
        return f"ip address add {self.address}/24 dev net; ip link set net up"

    def start_ray(self, options):
        common = f"--block --node-ip-address={self.address} --object-store-memory=100000000"
        with (log := self.disk / "ray.log").open("w") as file:
            line = f"python ../ray_node.py start --disable-usage-stats {common} {options}"
            node = self.start(line, stdout=file, stderr=file)
        wait_until(lambda: node.poll() is not None or "Ray runtime started" in log.read_text())
        assert node.poll() is None, log.read_text()

    def switch_off(self):
        if self._holder.poll() is None:
            os.kill(self.pid, signal.SIGKILL)
            self._holder.communicate()


def wait_until(happened):
    deadline = time.monotonic() + 600
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.2)
