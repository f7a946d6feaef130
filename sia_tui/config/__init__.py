"""sia.yaml, the flags and the user's own file, made into one validated Config."""
