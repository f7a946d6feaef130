"""The process that starts every command, and outlives sia for long enough to end them.

It is imported as a top-level package by a bare interpreter, to stay small and quick to fork.
So it uses only the standard library and relative imports.
"""
