"""Reads a reply. `scanner` finds its edits, and `edits` turns them into new texts of the files."""
