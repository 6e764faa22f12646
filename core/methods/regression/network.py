"""A small dense network in NumPy. scikit-learn's has no dropout or input noise, and overfits here without them."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

Layers = tuple[np.ndarray, ...]
"""Each layer's weights, with its bias as the last row. All but the last are followed by a rectifier."""

HIDDEN = (192, 64)
BATCH = 256
DROPOUT = 0.2
INPUT_NOISE = 0.15
WEIGHT_DECAY = 0.4
LEARNING_RATE = 6e-3
HUBER = 1.5
"""Errors beyond this many standard deviations of the target count linearly."""


def forward(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    for layer in layers[:-1]:
        inputs = np.maximum(inputs @ layer[:-1] + layer[-1], 0)
    return inputs @ layers[-1][:-1] + layers[-1][-1]


def train_linear(inputs: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Layers:
    """One ridge layer: the same model without its non-linearity."""
    centre = inputs.mean(axis=0)
    centred = inputs - centre
    gram = (centred.T @ centred).astype(float) / len(inputs) + INPUT_NOISE**2 * np.eye(inputs.shape[1])
    weights = np.linalg.solve(gram, centred.T @ targets / len(inputs))
    return (np.vstack([weights, targets.mean(axis=0) - centre @ weights]).astype(np.float32),)


def train_network(inputs: np.ndarray, targets: np.ndarray, rng: np.random.Generator) -> Layers:
    """AdamW on the Huber loss for about eight passes, with a rate that rises and then falls to 0."""
    steps = int(np.clip(8 * len(inputs) // BATCH, 200, 1200))
    sizes = (inputs.shape[1], *HIDDEN, targets.shape[1])
    layers = tuple(_initial(before, after, rng) for before, after in pairwise(sizes))
    means, squares = ([np.zeros_like(layer) for layer in layers] for _ in range(2))
    # Drawing fresh noise would take longer than the step, so each step takes a random window of these.
    noise = rng.standard_normal((8 * BATCH, sizes[0]), np.float32) * np.float32(INPUT_NOISE)
    kept = ((rng.random((8 * BATCH, HIDDEN[0])) > DROPOUT) / (1 - DROPOUT)).astype(np.float32)
    for step in range(1, steps + 1):
        rows, first = rng.integers(len(inputs), size=BATCH), rng.integers(7 * BATCH)
        window = slice(first, first + BATCH)
        slopes = gradients(layers, inputs[rows] + noise[window], targets[rows], kept[window])
        rate = LEARNING_RATE * min(step / 50, 1) * (1 - step / steps)
        for layer, slope, mean, square in zip(layers, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope * slope - square)
            layer[:-1] *= 1 - rate * WEIGHT_DECAY
            layer -= rate * mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
    return layers


def gradients(layers: Layers, inputs: np.ndarray, targets: np.ndarray, kept: np.ndarray) -> list[np.ndarray]:
    """The mean Huber loss's slope in each layer. `kept` multiplies the first hidden layer."""
    first, second, last = layers
    lower = np.maximum(inputs @ first[:-1] + first[-1], 0) * kept
    upper = np.maximum(lower @ second[:-1] + second[-1], 0)
    at_output = np.clip(upper @ last[:-1] + last[-1] - targets, -HUBER, HUBER) / len(inputs)
    at_upper = (at_output @ last[:-1].T) * (upper > 0)
    at_lower = (at_upper @ second[:-1].T) * (lower > 0) * kept
    pairs = ((inputs, at_lower), (lower, at_upper), (upper, at_output))
    return [np.vstack([below.T @ error, error.sum(axis=0)]) for below, error in pairs]


def _initial(before: int, after: int, rng: np.random.Generator) -> np.ndarray:
    weights = rng.standard_normal((before, after)) / np.sqrt(before)
    return np.vstack([weights, np.zeros(after)]).astype(np.float32)
