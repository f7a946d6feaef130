"""Ways to come up with a change."""
