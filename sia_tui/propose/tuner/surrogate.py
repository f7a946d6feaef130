"""A smooth model of the results near the current version, and the best step that it suggests."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_NEIGHBOURS = 80
_WIDTHS = (0.5, 1.5, 5.0)  # of the kernel, in typical distances between the points
_ROUGHNESS = 10.0 ** np.arange(-10, 1)  # the share of the variance that no smooth model explains
_MOVED_AT_ONCE = 32


@dataclass(frozen=True)
class Surrogate:
    """A Gaussian process. Points are offsets from the current version, and losses are too."""

    points: Array
    weights: Array
    width: float
    scale: float  # of the losses; the weights are free of it, so that no metric overflows

    @classmethod
    def fit(cls, points: Array, losses: Array) -> "Surrogate":
        """Take the width and the roughness that make the results likeliest."""
        near = np.argsort((points**2).sum(axis=1), kind="stable")[:_NEIGHBOURS]
        points, losses = points[near], losses[near]
        # Clip outliers, so that one very bad result does not dominate the fit.
        losses = np.minimum(losses, 10 * np.quantile(np.abs(losses), 0.75))
        scale = np.abs(losses).max() or 1.0
        losses = (losses - losses.mean()) / scale
        squares = _squared_distances(points, points)
        typical = np.sqrt(squares.mean()) or 1.0
        fits = []
        for width in np.multiply(_WIDTHS, typical):
            values, vectors = np.linalg.eigh(np.exp(-squares / (2 * width**2)))
            spectra = np.maximum(values, 0) + _ROUGHNESS[:, None]
            projected = vectors.T @ losses
            misfit = (projected**2 / spectra).sum(axis=1) + 1e-300
            costs = len(losses) * np.log(misfit) + np.log(spectra).sum(axis=1)
            weights = vectors @ (projected / spectra[costs.argmin()])
            fits.append((costs.min(), cls(points, weights, width, scale)))
        return min(fits, key=lambda fit: fit[0])[1]

    def gains(self, steps: Array) -> Array:
        """How much better than the current version each step is expected to be."""
        squares = _squared_distances(np.vstack([0 * steps[:1], steps]), self.points)
        losses: Array = np.exp(-squares / (2 * self.width**2)) @ self.weights
        return np.asarray((losses[0] - losses[1:]) * self.scale)

    def best_step(self, radius: float) -> Array:
        """Follow the model downhill, no further than `radius`."""
        step = np.zeros(self.points.shape[1])
        free = np.argsort(-np.abs(self._slope(step)[0]), kind="stable")[:_MOVED_AT_ONCE]
        for _ in range(4):
            gradient, pull, offsets = self._slope(step)
            offsets = offsets[:, free]
            hessian = (offsets.T * pull) @ offsets - np.eye(len(free)) * pull.sum() / self.width**2
            values, vectors = np.linalg.eigh(hessian)
            # From Newton's step to ever shorter ones along the gradient.
            damping = np.linalg.norm(gradient) / radius * 2.0 ** np.arange(-12, 4)[:, None] + 1e-300
            steps = np.tile(step, (len(damping), 1))
            steps[:, free] -= (vectors.T @ gradient[free] / (np.abs(values) + damping)) @ vectors.T
            steps *= radius / np.maximum(np.linalg.norm(steps, axis=1, keepdims=True), radius)
            steps = np.vstack([step, steps])
            step = steps[self.gains(steps).argmax()]
        return step

    def _slope(self, at: Array) -> tuple[Array, Array, Array]:
        offsets = (self.points - at) / self.width**2
        pull = self.weights * np.exp(-(offsets**2).sum(axis=1) * self.width**2 / 2)
        return pull @ offsets, pull, offsets


def _squared_distances(a: Array, b: Array) -> Array:
    return np.asarray(np.maximum((a**2).sum(1)[:, None] + (b**2).sum(1) - 2 * a @ b.T, 0))
