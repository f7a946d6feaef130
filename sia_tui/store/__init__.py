"""What outlives a run: the journal, git checkpoints and the working files."""
