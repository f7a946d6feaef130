"""Generations mode: evolves agents on benchmark tasks, and stores each run in a folder."""
