"""The Delta tables, at `<warehouse>/<task>/<table>`."""
