"""A stored model over `records`, into `scores`."""
