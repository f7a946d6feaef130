"""Make docs/screenshot.svg: a real run of the chess-eval example with the tuner, at a review."""

import asyncio
import re
import shutil
import tempfile
from pathlib import Path

from sia_tui.config.load import load_config
from sia_tui.core.bundled import bundled
from sia_tui.session.run import Session
from sia_tui.tui.app import SiaApp
from sia_tui.tui.engine_thread import EngineThread

PICTURE = Path(__file__).parent.parent / "docs" / "screenshot.svg"
APPROVALS = 24


async def photograph(app: SiaApp) -> str:
    async with app.run_test(size=(120, 36)) as pilot, asyncio.timeout(300):
        while True:
            await pilot.pause(0.05)
            if app.view.question and not app.view.unseen:
                if app.view.archive.iterations >= APPROVALS:
                    return app.export_screenshot(title="sia demo")
                await pilot.press("a")


def self_contained(svg: str) -> str:
    """With no links to web fonts, and with leading spaces that every viewer keeps."""
    svg = re.sub(r"\s*@font-face \{.*?\}|\s*<!--.*?-->", "", svg, flags=re.DOTALL)
    return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(bundled("tasks") / "chess-eval", folder, dirs_exist_ok=True)
        flags = {"llm": {"provider": "tuner"}, "review": "each", "theme": "dark"}
        config = load_config(Path(folder, "sia.yaml"), flags)
        engine_thread = EngineThread(lambda: Session.new(config, attended=True))
        try:
            svg = self_contained(asyncio.run(photograph(SiaApp(engine_thread))))
        finally:
            engine_thread.stop()
        if Path(folder).name in svg:
            raise SystemExit("The picture shows the temporary folder's name, so it is not saved.")
    PICTURE.write_text(svg, encoding="utf-8")


if __name__ == "__main__":
    main()
