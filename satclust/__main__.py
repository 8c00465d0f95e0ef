"""``python -m satclust`` is the ``satclust`` command."""

import sys

from satclust.cli import main

if __name__ == "__main__":
    sys.exit(main())
