"""Agents that evolve on benchmark tasks: parts for the one loop, and the folders that they fill."""
