"""`python -m hiddenranks.eval`."""

from hiddenranks.eval._command import evaluate
from hiddenranks.eval._console import run

if __name__ == "__main__":
    run(eval=evaluate)
