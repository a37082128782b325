"""An engine for the championship's protocol that shuffles one piece, or fails as it is told to."""

import itertools
import sys
import time
from pathlib import Path

fault, moves = sys.argv[1], itertools.cycle(["G0H1", "H1G0"])
for line in sys.stdin:
    word = line.split()[0]
    if word == "INFO":
        print("tiny", flush=True)
    elif word == "START":
        print("ARRAY", "a" * 25 if fault == "army" else "abccddeeffggghhhiiikkljjj", flush=True)
    elif word == "END" and sys.argv[2:]:
        with Path(sys.argv[2]).open("a") as heard:
            heard.write(line)
    elif word == "GO":
        if fault == "hang":
            time.sleep(60)
        if fault == "die":
            sys.exit()
        print(
            {"illegal": "BESTMOVE L1K1", "babble": "hello"}.get(fault, f"BESTMOVE {next(moves)}"),
            flush=True,
        )
