"""Uncleaned cells in, typed values and the reasons for rejects out."""
