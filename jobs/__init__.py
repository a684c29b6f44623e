"""Defines the command line. Each module parses one job's arguments, calls the job and prints."""
