import pytest

from sia_tui.config.load import load_config
from sia_tui.tui.home import SetupApp


@pytest.fixture
def set_up(shop, monkeypatch):
    """Makes the set-up screen for a project that has no sia.yaml."""
    (shop.root / "sia.yaml").unlink()
    monkeypatch.chdir(shop.root)
    return lambda **flags: SetupApp(load_config(None, flags))
