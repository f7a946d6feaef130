"""Fixtures that several files use."""

from tests.propose.test_model import bench  # noqa: F401
