"""Builds one validated Config from sia.yaml, the flags and the user's config file."""
