"""`python -m hiddenranks.train`."""

from hiddenranks._cli.app import run
from hiddenranks._cli.training import train

if __name__ == "__main__":
    run(train=train)
