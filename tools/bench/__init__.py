"""Races mrhost against its peers on the same files. Run as `python -m bench`."""
