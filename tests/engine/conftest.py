import shutil

import pytest


@pytest.fixture(params=["copy", "project"])
def workspace(request, shop):
    shop.configure(workspace=request.param)
    return request.param


@pytest.fixture(params=["bubblewrap", "landlock", "none"])
def backend(request, shop):
    if request.param == "bubblewrap" and not shutil.which("bwrap"):
        pytest.skip("bubblewrap is not installed")
    shop.configure(sandbox={"backend": request.param})
    return request.param
