"""`python -m hiddenranks.eval`."""

from hiddenranks._cli.app import run
from hiddenranks._cli.evaluation import evaluate

if __name__ == "__main__":
    run(eval=evaluate)
