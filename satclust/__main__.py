"""``python -m satclust`` is the ``satclust`` command."""

from satclust.cli import launch

if __name__ == "__main__":
    launch()
