"""The proposer that needs no model: it searches the numeric constants of the targets."""
