"""`agent_impl: tools`: the built-in agent, which reads the project before it edits."""
