"""`python -m synthcity_fairvq` is the `fairvq` command."""

import sys

from synthcity_fairvq.cli import main

if __name__ == "__main__":
    sys.exit(main())
