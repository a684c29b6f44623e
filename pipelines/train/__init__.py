"""Trains a model on a sample of `records`, and stores it."""
