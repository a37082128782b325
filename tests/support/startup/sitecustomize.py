"""Spares each Python that the tests start most of its garbage collection.

Importing torch and Numba makes a million objects that live to the end. Looking through them, while
importing and again at exit, takes about a fifth of a short command's time.
"""

import atexit
import gc

gc.set_threshold(50_000, 10, 10)
atexit.register(gc.freeze)
