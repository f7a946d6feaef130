"""`sia prune` after a kill, and killed itself."""

import shutil
from itertools import count

from tests.crash.victims import Fault
from tests.store.test_prune import refs, sessions, two_sessions
from tests.workshop import level, tree


def test_a_session_that_awaits_its_repair_stays_and_is_not_repaired(shop, victims):
    shop.configure(sandbox={"backend": "none"}, workspace="project")
    shop.run()
    shop.server.script(level(3))
    fault = Fault(after="os.rename /.knob")
    assert victims.run(shop.root, "run", "--max-iterations", 1, fault=fault).killed
    _, cut = sessions(shop)

    assert shop.sia("prune", cut, "--yes").code == 2
    assert f"{cut} was cut off" in shop.sia("prune", "--older-than", 0, "--yes").err
    assert (sessions(shop), shop.read()) == ([cut], "level = 3\n")
    assert (shop.sia("rollback").code, shop.read()) == (0, "level = 1\n")


def test_a_kill_at_any_step_leaves_each_session_whole_or_gone(shop, victims, tmp_path):
    old, _ = two_sessions(shop)
    listed, start = shop.history(), shop.root

    def traces():
        state = tree(shop.root / ".git/sia")
        return sorted(name for name in (*state, *refs(shop)) if old in name and "heads" not in name)

    whole, others = traces(), [ref for ref in refs(shop) if old not in ref]
    for step in count():
        shop.root = shutil.copytree(start, tmp_path / str(step))
        ending = victims.run(shop.root, "prune", old, "--yes", fault=Fault(step))
        assert shop.history() == listed
        if stays := old in sessions(shop):
            assert traces() == whole
        assert shop.sia("prune", "--yes", *([old] if stays else [])).code == 0
        assert (traces(), refs(shop)) == ([], others)
        assert shop.git("fsck", "--strict", "--no-dangling") == ""
        if not ending.killed:
            break
    assert {"commit", "git update-ref", "git pack-objects"} <= set(ending.steps)
