"""Deciding what is better, and what to try next. Nothing here does input or output."""
