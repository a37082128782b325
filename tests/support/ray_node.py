"""`ray start`, contacting nothing but its own cluster."""

import sys

from hiddenranks._jobs.ray_internals import contacting_nothing_else

if __name__ == "__main__":
    with contacting_nothing_else(loopback="--node-ip-address=127.0.0.1" in sys.argv):
        from ray.scripts.scripts import main, ray_constants

        ray_constants.ENABLE_RAY_CLUSTER = True  # Or it would refuse to start a second node.
        main()
