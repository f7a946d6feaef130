"""Running a session for a program.

The engine has a thread of its own. So the caller may have an event loop, as Jupyter does, and
neither a KeyboardInterrupt nor an exception from `on_event` can land in the middle of a write.
"""

import inspect
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import suppress
from threading import Condition, Thread

from sia_tui.config import schema
from sia_tui.core.commands import Stop
from sia_tui.core.errors import ConfigError
from sia_tui.core.experiment import Review
from sia_tui.session.api.config import Config
from sia_tui.session.api.errors import api_errors
from sia_tui.session.public_events import Event, Started, Summary, to_public, to_summary
from sia_tui.session.run import Session


def run(config: Config, on_event: Callable[[Event], object] | None = None) -> Summary:
    """Run a new session to its end, as `sia run --headless` does. It prints nothing.

    `on_event` is called on this thread, and the session waits for it. If it raises, or on Ctrl+C,
    the session stops in good order, with the best version in the files, and that is raised again.
    """
    if not isinstance(config, schema.Config):
        raise TypeError(f"run() takes a Config, not {type(config).__name__}: see load_config()")
    if on_event is not None and (inspect.iscoroutinefunction(on_event) or not callable(on_event)):
        raise TypeError("on_event must be a plain function of one event")
    with api_errors():
        if config.review not in (None, Review.NONE):
            raise ConfigError(
                f"review: {config.review} needs a person at the screen.",
                'Use load_config(review="none").',
            )
    relay = _EventRelay(config)
    try:
        for event in relay.start():
            if on_event is not None:
                on_event(event)
    finally:
        relay.stop()
    return relay.result.result()


class _EventRelay:
    """Hands the engine's events to the caller's thread, one at a time."""

    def __init__(self, config: Config) -> None:
        self.result: Future[Summary] = Future()
        self._config = config
        self._session: Session | None = None
        self._changed = Condition()
        self._event: Event | None = None  # the engine waits while there is one
        self._stopped = self._announced = False

    def start(self) -> Iterator[Event]:
        Thread(target=self._work, name="sia").start()
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._event or self.result.done())
            if not self._event:
                return
            yield self._event
            with self._changed:
                self._event = None
                self._changed.notify_all()

    def stop(self) -> None:
        """Returns once the files are restored and the lock is free, despite further Ctrl+Cs."""
        while not (self.result.cancel() or self.result.done()):
            with suppress(KeyboardInterrupt):
                with self._changed:
                    self._stopped = True
                    if self._session:
                        self._session.send(Stop("interrupted"))
                    self._changed.notify_all()
                wait([self.result])

    def _work(self) -> None:
        if not self.result.set_running_or_notify_cancel():
            return
        try:
            with api_errors(), Session.new(self._config, attended=False) as session:
                with self._changed:
                    self._session = session
                    if self._stopped:
                        session.send(Stop("interrupted"))
                ended = session.run(lambda event: self._hand_over(to_public(session.id, event)))
            self.result.set_result(to_summary(ended))
        except BaseException as error:
            self.result.set_exception(error)
        with self._changed:
            self._changed.notify_all()

    def _hand_over(self, event: Event | None) -> None:
        again = isinstance(event, Started) and self._announced  # after a change of settings
        if event and not again:
            self._announced |= isinstance(event, Started)
            with self._changed:
                self._event = event
                self._changed.notify_all()
                self._changed.wait_for(lambda: not self._event or self._stopped)
