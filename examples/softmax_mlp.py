"""Forward pass of a residual multilayer perceptron classifier, in float32."""

from types import ModuleType
from typing import Any

import numpy as np

Array = Any

RTOL: float = 2e-5

SQRT_2_OVER_PI = 0.7978845608028654


def setup(xp: ModuleType, size: str = "full") -> tuple:
    """Return inputs, labels, then the weights, stacked with one block per first index."""
    batch, width, hidden, classes, blocks = {
        "small": (19, 24, 40, 7, 2),
        "full": (8192, 128, 512, 100, 3),
    }[size]
    rng = np.random.default_rng(0)

    def normal(mean: float, std: float, *shape: int) -> Array:
        return xp.asarray(rng.normal(mean, std, shape).astype(np.float32))

    return (
        normal(0.0, 1.0, batch, width),
        xp.asarray(rng.integers(classes, size=batch)),
        normal(0.0, width**-0.5, blocks, width, hidden),
        normal(0.0, 0.1, blocks, hidden),
        normal(0.0, hidden**-0.5, blocks, hidden, width),
        normal(0.0, 0.1, blocks, width),
        normal(1.0, 0.1, blocks, width),
        normal(0.0, 0.1, blocks, width),
        normal(0.0, width**-0.5, classes, width),
    )


def gelu(xp: ModuleType, x: Array) -> Array:
    """Gaussian error linear unit, in its tanh form."""
    return 0.5 * x * (1 + xp.tanh(SQRT_2_OVER_PI * x * (1 + 0.044715 * x**2)))


def layer_norm(xp: ModuleType, x: Array) -> Array:
    """Give each row zero mean and unit variance."""
    return (x - x.mean(axis=-1, keepdims=True)) / xp.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)


def softmax(xp: ModuleType, logits: Array) -> Array:
    """Turn each row into probabilities without overflow."""
    e = xp.exp(logits - logits.max(axis=-1, keepdims=True))
    return e / e.sum(axis=-1, keepdims=True)


def run(xp: ModuleType, x: Array, labels: Array, *weights: Array) -> tuple[Array, Array]:
    """Return the class probabilities and the cross-entropy loss of each sample."""
    *stacks, head = weights
    for w_in, b_in, w_out, b_out, gain, shift in zip(*stacks, strict=True):
        x = x + gelu(xp, x @ w_in + b_in) @ w_out + b_out
        x = layer_norm(xp, x) * gain + shift
    probs = softmax(xp, x @ head.T)
    loss = -xp.log(xp.take_along_axis(probs, labels[:, None], axis=1)).ravel()
    return probs, loss


if __name__ == "__main__":
    import lazyfire

    print(*run(lazyfire, *setup(lazyfire)), sep="\n")
