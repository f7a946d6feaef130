import asyncio


async def until(pilot, condition):
    async with asyncio.timeout(60):
        while not condition():
            await pilot.pause(0.02)


async def press(pilot, *keys):
    """Each key waits for the work that the one before it began."""
    for key in keys:
        await pilot.press(key)
        await until(
            pilot, lambda: all(engine_thread.is_finished for engine_thread in pilot.app.workers)
        )
        await pilot.pause()


async def enter(pilot, text):
    pilot.app.query_one("Input").value = text
    await pilot.pause()
    await press(pilot, "enter")


def shown(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())
