"""`python -m hiddenranks.train`."""

from hiddenranks.eval._console import run
from hiddenranks.train._command import train

if __name__ == "__main__":
    run(train=train)
