"""Programs that run inside the sandbox. They import nothing of sia's, and sia none of them.

An adapter reads the prompt on standard input, and ends its output with {"result": last words}.
The gateway keeps its limits and writes its transcript.
"""
