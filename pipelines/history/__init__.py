"""Features from each entity's past, and keeping them true to it."""
