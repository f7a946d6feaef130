"""`sia finish`: the smallest patch that holds a session's gain."""
