"""Spares each Python that the tests start most of its garbage collection.

Importing torch and Numba makes a million objects that live to the end. Looking through them, while
importing and again at exit, takes about a fifth of a short command's time.
"""

import atexit
import gc
import os
import sys
from pathlib import Path

gc.set_threshold(50_000, 10, 10)
atexit.register(gc.freeze)

# Here, so that a run's other workers have the pretend accelerator too.
if os.getenv("DEVICE") == "pretend":
    sys.path.append(str(Path(__file__).parents[1]))
    import pretend  # noqa: F401
