"""Self-contained pages: a night's report, and a study's."""
