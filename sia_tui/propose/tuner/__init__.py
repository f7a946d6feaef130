"""The proposer that needs no model: it searches the numeric constants of the targets."""

from sia_tui.propose.tuner.tuner import Tuner

__all__ = ["Tuner"]
