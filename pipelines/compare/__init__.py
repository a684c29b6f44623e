"""Many recipes on the same folds, into `trials`."""
