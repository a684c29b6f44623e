"""The command line: each module parses one job's arguments, calls it and prints."""
