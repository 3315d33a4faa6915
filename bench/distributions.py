"""Time a million draws from each distribution, with `Philox4x32`, against NumPy's `Generator`.

python bench/distributions.py [NAME ...]
"""

import sys
from functools import partial
from types import ModuleType

from timing import duration, forced, in_new_process, seconds_per_call

SIZE = 1_000_000

CASES = [
    ("random",), ("uniform", -1, 1), ("standard_normal",), ("normal", 1, 2), ("exponential", 2),
    ("integers", 0, 100), ("lognormal", 0, 1), ("laplace", 0, 1), ("logistic", 0, 1),
    ("gumbel", 0, 1), ("rayleigh", 1), ("weibull", 2), ("pareto", 3), ("power", 3),
    ("triangular", 0, 1, 3), ("wald", 1, 2), ("standard_cauchy",), ("standard_t", 5),
    ("gamma", 0.5), ("gamma", 1), ("gamma", 3), ("beta", 2, 5), ("chisquare", 4), ("f", 3, 8),
    ("noncentral_chisquare", 3, 2), ("noncentral_f", 3, 8, 2), ("vonmises", 0, 2),
    ("poisson", 0.5), ("poisson", 5), ("poisson", 100), ("binomial", 1, 0.5), ("binomial", 10, 0.3),
    ("binomial", 1000, 0.3), ("negative_binomial", 3, 0.3), ("geometric", 0.2), ("logseries", 0.6),
    ("zipf", 2), ("hypergeometric", 40, 60, 5), ("hypergeometric", 400, 600, 100),
    ("multinomial", 20, [0.1, 0.2, 0.3, 0.4]), ("dirichlet", [1, 2, 3]),
    ("multivariate_normal", [0, 0], [[2, 1], [1, 2]]), ("choice", 1000), ("permutation",),
]  # fmt: skip


def measure(xp: ModuleType, cases: list[tuple]) -> list[float]:
    rng = xp.random.default_rng(0 if xp.__name__ == "numpy" else xp.random.Philox4x32(0))
    times = []
    for name, *parameters in cases:
        size = {} if name == "permutation" else {"size": SIZE}
        call = partial(getattr(rng, name), *(parameters if size else [SIZE]), **size)
        times.append(seconds_per_call(xp, forced(xp, call), 0.15))
    return times


def main() -> None:
    cases = [case for case in CASES if not sys.argv[1:] or case[0] in sys.argv[1:]]
    numpy, ours = (in_new_process(measure, library, cases) for library in ("numpy", "lazyfire"))
    print("| Draw | NumPy | lazyfire | Speed-up |\n|---|--:|--:|--:|")
    for (name, *parameters), before, after in zip(cases, numpy, ours, strict=True):
        call = f"{name}({', '.join(map(str, parameters))})"
        print(f"| `{call}` | {duration(before)} | {duration(after)} | {before / after:.1f} |")


if __name__ == "__main__":
    main()
