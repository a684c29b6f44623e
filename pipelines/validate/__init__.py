"""The evidence on one model version that a model committee asks for."""
