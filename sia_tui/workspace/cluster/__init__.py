"""`workers: ray`: copies on the nodes of a Ray cluster.

`pool` calls through `link` to `driver`, a process of its own, and that to actors, which run `node`.
"""
