"""Fuzzes the project's parsers. `scripts/fuzz` runs it."""
