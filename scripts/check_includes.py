"""Checks that includes point one way. Prints each one that does not, and then fails."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# Each layer may include itself, the layers that it rests on, and whatever those may include.
RESTS_ON = {
    "include": [],
    "src/core": ["include"],
    "src/jit/ir": ["src/core"],
    "src/jit/plan": ["src/jit/ir"],
    "src/jit/eval": ["src/jit/plan"],
    "src/jit/record": ["src/jit/eval"],
    "src/ops": ["src/jit/record"],
    "src/loops": ["src/ops"],
    "src/insight": ["src/jit/eval"],
    "src/backend/cpu": ["src/jit/ir"],
    "src/backend/cuda": ["src/jit/ir"],
    "src/backend/registry.cpp": ["src/backend/cpu", "src/backend/cuda"],
    "python/src/bind": ["include"],
    "python/src/host": ["python/src/bind"],
    "python/src/array": ["python/src/host"],
    "python/src/functions": ["python/src/array"],
    "python/src/nests": ["python/src/host"],
    "python/src/module.cpp": ["python/src/array"],
}

# The binding's one way into the engine.
DOOR = "python/src/bind/engine.h"


def layer_of(path: str) -> str | None:
    return next((layer for layer in RESTS_ON if f"{path}/".startswith(f"{layer}/")), None)


def allowed_in(layer: str) -> set[str]:
    return {layer}.union(*map(allowed_in, RESTS_ON[layer]))


def problems_in(path: str) -> list[str]:
    layer = layer_of(path)
    if layer is None:
        return [f"{path} is in no layer"]
    allowed = allowed_in(layer)
    if path == DOOR:
        allowed |= allowed_in("src/jit/record") | {"src/insight", "src/loops"}
    problems = []
    for name in re.findall(r'^#include "(.+?)"', (ROOT / path).read_text(), re.MULTILINE):
        places = [f"{top}/{name}" for top in ("include", "src", "python/src")]
        if not any((ROOT / place).exists() and layer_of(place) in allowed for place in places):
            problems.append(f"{path} includes {name}, which {layer} may not")
    return problems


if __name__ == "__main__":
    files = [
        file.relative_to(ROOT).as_posix()
        for top in ("include", "src", "python/src")
        for file in sorted((ROOT / top).rglob("*"))
        if file.suffix in (".h", ".cpp")
    ]
    sys.exit("\n".join(problem for file in files for problem in problems_in(file)) or None)
