"""Mixed operations in ever-new expressions, checked against NumPy, with an eye on memory."""

import pickle
import random

import numpy as np

import lazyfire as lf
from survival import bystanders, megabytes

STEPS = [
    lambda xp, x, y: x + y,
    lambda xp, x, y: x - y[::-1],
    lambda xp, x, y: x * y.T,
    lambda xp, x, y: x ^ y[0],
    lambda xp, x, y: x | 5,
    lambda xp, x, y: -x,
    lambda xp, x, y: abs(x),
    lambda xp, x, y: xp.maximum(x, y),
    lambda xp, x, y: xp.where(x, y, 3),
    lambda xp, x, y: x >> 1,
]


def write_rows(xp, x, y):
    y[1:] += x[:-1]
    return y


def write_through_a_mask(xp, x, y):
    y[x > 0] = 1
    return y


def fail(xp, x, y):
    try:
        return x + y[1:]
    except ValueError:
        return x


ENDINGS = [
    lambda xp, x, y: x,
    lambda xp, x, y: x.sum(axis=0),
    lambda xp, x, y: x.cumsum(axis=1),
    lambda xp, x, y: xp.sort(x),
    lambda xp, x, y: x[[1, 0]],
    lambda xp, x, y: (x % 9).astype(float) @ (y % 9).astype(float),
    lambda xp, x, y: xp.concatenate([x, y]),
    lambda xp, x, y: pickle.loads(pickle.dumps(x)),
    write_rows,
    write_through_a_mask,
    fail,
]
OPERATIONS_PER_EXPRESSION = 8


def megabytes_of_code():
    with open("/proc/self/maps") as maps:
        rows = [line.split() for line in maps]
    spans = (row[0].split("-") for row in rows if "x" in row[1] and len(row) == 5)
    return sum(int(end, 16) - int(start, 16) for start, end in spans) / 2**20


def run_one(chance):
    size = chance.randrange(5, 40)
    host = np.arange(size * size).reshape(size, size) - chance.randrange(99)
    program = [*chance.choices(STEPS, k=OPERATIONS_PER_EXPRESSION - 1), chance.choice(ENDINGS)]
    results = []
    for xp in (lf, np):
        x, y = xp.array(host), xp.array(host[::-1])
        for step in program:
            x = step(xp, x, y)
        results.append(np.asarray(x))
    assert np.array_equal(*results)


def soak(operations, warm_up):
    """How many kernels follow the warm-up, and how far they raise the peaks of memory and code."""
    chance = random.Random(0)

    def peaks(operations):
        code = 0
        for count in range(operations // OPERATIONS_PER_EXPRESSION):
            run_one(chance)
            if count % 100 == 0:
                code = max(code, megabytes_of_code())
        return lf.stats()["kernels_compiled"], megabytes("VmHWM"), code

    with bystanders():
        early, late = peaks(warm_up), peaks(operations - warm_up)
    return [after - before for before, after in zip(early, late, strict=True)]
