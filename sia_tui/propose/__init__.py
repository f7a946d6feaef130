"""Proposers: the model, the agents and the tuner."""
