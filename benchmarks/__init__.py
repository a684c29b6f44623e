"""Nightscore beside its peers, on generated data. `make bench` runs them."""
