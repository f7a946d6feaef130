"""`workers: ray`: copies on the nodes of a Ray cluster.

A call goes from an `Actor` in sia's process, through `Link` to the driver's process, and through
Ray to a `NodeWorker`. That measures with the same `Copy` and `LocalWorker` as a local pool does.
"""
