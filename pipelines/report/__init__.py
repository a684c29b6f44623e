"""Writes self-contained HTML pages: a night's report, and a study's."""
