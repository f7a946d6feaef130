"""The loop, and the state that it keeps."""
