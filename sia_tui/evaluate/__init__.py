"""Turning a version into a score: running its commands, and reading the metric."""
