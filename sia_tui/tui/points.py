"""What a chart needs of every experiment, in columns of 45 bytes a row."""

import math
from array import array
from collections.abc import Iterable

from sia_tui.core.experiment import Experiment, Status


class Points:
    """In the order of the decisions. A value that is missing is NaN."""

    def __init__(self, experiments: Iterable[Experiment] = ()) -> None:
        self.n, self.adopted = array("i"), bytearray()
        self.status: list[Status] = []
        self.metric, self.best, self.noise, self.holdout = (array("d") for _ in range(4))
        self.extend(experiments)

    def extend(self, experiments: Iterable[Experiment]) -> None:
        for e in experiments:
            self.n.append(e.n)
            self.adopted.append(e.adopted)
            self.status.append(e.status)
            self.noise.append(e.noise)
            self.metric.append(math.nan if e.metric is None else e.metric)
            self.best.append(math.nan if e.best is None else e.best)
            self.holdout.append(math.nan if e.holdout is None else e.holdout)
