"""Evaluates a scalar subset of Spark SQL on Arrow batches, with Spark's own answers."""
