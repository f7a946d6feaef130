"""Measuring elsewhere than in the project itself: in copies of it, here or on a Ray cluster."""

from sia_tui.config.schema import Config
from sia_tui.core.secrets import Secrets
from sia_tui.workspace.pool import Pool


def pool_of(config: Config, secrets: Secrets) -> Pool | None:
    """None if candidates are measured in place. It does nothing slow."""
    if config.workers == 1:
        return None
    if isinstance(config.workers, int):
        from sia_tui.workspace.local import LocalPool

        return LocalPool(config, secrets, config.workers)
    from sia_tui.workspace.cluster.pool import RayPool

    return RayPool(config, secrets, config.workers)
