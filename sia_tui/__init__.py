"""sia-tui improves anything measurable. Its interface is the `sia` command."""
