"""Reads files as blocks of uncleaned cells."""
