"""Programs that run inside the sandbox. They import nothing of sia's, and sia none of them.

An adapter reads the prompt on standard input, and ends its output with {"result": final message}.
The gateway enforces its limits and writes its transcript.
"""
