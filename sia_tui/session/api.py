"""What `sia_tui` exports. It is public: add names, and remove none.

The engine has a thread of its own. So the caller may have an event loop, as Jupyter does, and
neither a KeyboardInterrupt nor an exception from `on_event` can land in the middle of a write.
"""

import inspect
import os
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import Any

from sia_tui.config import load, schema
from sia_tui.core.commands import Stop
from sia_tui.core.errors import ConfigError, SiaError
from sia_tui.core.experiment import Review
from sia_tui.session.public_events import Event, Started, Summary, to_public, to_summary
from sia_tui.session.public_events import Experiment as Experiment
from sia_tui.session.public_events import Notice as Notice
from sia_tui.session.run import Session

PathArgument = str | os.PathLike[str]


class Config(schema.Config):
    """The settings of sia.yaml, as keywords and then as read-only attributes.

    No file is read. `root` is the project's folder. A wrong setting raises SiaError.
    """

    def __init__(self, *, root: PathArgument = ".", **settings: Any) -> None:
        folder = Path(root).resolve()
        with _api_errors():
            if not folder.is_dir():
                raise ConfigError(f"There is no folder {root}.", "Check `root`.")
            checked = load.build_config(folder, None, {}, [], _plain(settings))
        self.__setstate__(checked.__getstate__())


def load_config(path: PathArgument | None = None, **overrides: Any) -> Config:
    """Read sia.yaml as `sia run` does, with `overrides` in the place of its flags.

    `path` is the file or its folder. By default it is the nearest one, and need not exist.
    """
    with _api_errors():
        if "root" in overrides:
            raise ConfigError("The project is where its sia.yaml is.", "Call load_config(FOLDER).")
        checked = load.load_config(None if path is None else Path(path), _plain(overrides))
    return Config.model_construct(checked.model_fields_set, **dict(checked))


def _plain(value: Any) -> Any:
    """Convert to the types that YAML gives. Accepts Paths and sections of another Config."""
    if isinstance(value, schema.Section):
        return value.model_dump(mode="json")
    if isinstance(value, Mapping):
        return {name: _plain(inner) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner) for inner in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@contextmanager
def _api_errors() -> Iterator[None]:
    """Raise OSErrors as SiaError, drop command-line wording, and show the hint in tracebacks."""
    try:
        yield
    except OSError as error:
        raise SiaError(f"{error}.") from error
    except SiaError as error:
        error.message = error.message.removeprefix("The command line: ")
        error.args, error.hint = (error.message,), error.hint.replace("--config", "the path")
        if error.hint:
            error.add_note(error.hint)
        raise


def run(config: Config, on_event: Callable[[Event], object] | None = None) -> Summary:
    """Run a new session to its end, as `sia run --headless` does. It prints nothing.

    `on_event` is called on this thread, and the session waits for it. If it raises, or on Ctrl+C,
    the session stops in good order, with the best version in the files, and that is raised again.
    """
    if not isinstance(config, schema.Config):
        raise TypeError(f"run() takes a Config, not {type(config).__name__}: see load_config()")
    if on_event is not None and (inspect.iscoroutinefunction(on_event) or not callable(on_event)):
        raise TypeError("on_event must be a plain function of one event")
    with _api_errors():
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
        self._events: SimpleQueue[Event | None] = SimpleQueue()  # None after the last
        self._handled: SimpleQueue[None] = SimpleQueue()  # the engine waits for one for each event
        self._stopped = self._announced = False

    def start(self) -> Iterator[Event]:
        Thread(target=self._work, name="sia").start()
        while event := self._events.get():
            yield event
            self._handled.put(None)

    def stop(self) -> None:
        """Returns once the files are restored and the lock is free, despite further Ctrl+Cs."""
        while not (self.result.cancel() or self.result.done()):
            with suppress(KeyboardInterrupt):
                self._stopped = True
                if self._session:
                    self._session.send(Stop("interrupted"))
                self._handled.put(None)
                wait([self.result])

    def _work(self) -> None:
        if not self.result.set_running_or_notify_cancel():
            return
        try:
            with _api_errors(), Session.new(self._config, attended=False) as session:
                self._session = session  # before the check, so that one side sends the Stop
                if self._stopped:
                    session.send(Stop("interrupted"))
                ended = session.run(lambda event: self._hand_over(to_public(session.id, event)))
            self.result.set_result(to_summary(ended))
        except BaseException as error:
            self.result.set_exception(error)
        self._events.put(None)

    def _hand_over(self, event: Event | None) -> None:
        again = isinstance(event, Started) and self._announced  # after a change of settings
        if event and not (again or self._stopped):
            self._announced |= isinstance(event, Started)
            self._events.put(event)
            self._handled.get()
