"""Generated cards and loans, and their nights."""
