"""What a model can get wrong. It is told why, and the run goes on."""


class Unusable(Exception):
    """A reply that gives no edit. `problem` is for the history, and `detail` for the model."""

    def __init__(self, problem: str, detail: str = "", unmatched: str | None = None) -> None:
        super().__init__(problem)
        self.problem = problem
        self.detail = detail
        self.unmatched = unmatched  # the file that an edit did not fit


class CutOff(Unusable):
    """A reply that ended too soon."""

    def __init__(self, how: str, cap: str) -> None:
        super().__init__(f"the reply was cut off {how}; it must fit in {cap}")


class Fragment(Unusable):
    """A fence that was meant to replace a file, and seems to be only a part of it."""

    def __init__(self, problem: str, text: str) -> None:
        super().__init__(problem)
        self.text = text


class Refused(Exception):
    """Tells an agent why it cannot do something. It does not say whether a hidden path exists."""
