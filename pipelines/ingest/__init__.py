"""Files into `records`, `rejects` and `labels`."""
