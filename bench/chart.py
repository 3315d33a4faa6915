"""Draws the JSON that compare.py writes as an SVG chart of speed-ups over NumPy."""

import math
from html import escape

COLOURS = {
    "lazyfire": "#e8590c",
    "numba": "#1c7ed6",
    "numexpr": "#868e96",
    "jax": "#2b8a3e",
    "torch": "#7048e8",
}
LEGEND = {"numba": "Numba", "jax": "JAX", "torch": "PyTorch"}
WIDTH, LEFT, RIGHT, TOP, PITCH = 860, 200, 790, 84, 19


def text(x: float, y: float, words: str, anchor: str = "start", style: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {style}>{escape(words)}</text>'


def dot(x: float, y: float, library: str) -> str:
    return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="4" fill="{COLOURS[library]}" stroke="white"/>'


def bar(x1: float, x2: float, y: float) -> str:
    size = f'width="{abs(x2 - x1):.1f}" height="12"'
    return f'<rect x="{min(x1, x2):.1f}" y="{y - 6}" {size} fill="{COLOURS["lazyfire"]}"/>'


def draw(report: dict) -> str:
    speedups = {
        name: {library: row["numpy"]["seconds"] / row[library]["seconds"] for library in row}
        for name, row in report["rows"].items()
    }
    every = [math.log2(ratio) for row in speedups.values() for ratio in row.values()]
    low, high = math.floor(min(every)), math.floor(max(every)) + 1
    bottom = TOP + PITCH * len(speedups)

    def place(ratio: float) -> float:
        return LEFT + (RIGHT - LEFT) * (math.log2(ratio) - low) / (high - low)

    machine = report["machine"]
    title = f"Speed-up over NumPy on {machine['threads']} cores of {machine['processor']}"
    parts = [
        '<rect width="100%" height="100%" fill="white"/>',
        text(LEFT, 22, title, style='font-size="15" font-weight="bold"'),
        bar(LEFT, LEFT + 14, 42),
        text(LEFT + 20, 46, "lazyfire"),
    ]
    peers = [library for library in machine["versions"] if library not in ("numpy", "lazyfire")]
    for i, peer in enumerate(peers, 1):
        parts += [dot(LEFT + 95 * i, 42, peer), text(LEFT + 95 * i + 9, 46, LEGEND.get(peer, peer))]
    for power in range(low, high + 1):
        x, colour = place(2.0**power), "#dee2e6" if power else "#212529"
        parts.append(f'<path d="M{x:.1f} {TOP - 10}V{bottom - 8}" stroke="{colour}"/>')
        parts.append(
            text(x, TOP - 15, f"{2**power}x" if power >= 0 else f"1/{2**-power}", "middle")
        )
    for i, (name, row) in enumerate(speedups.items()):
        y = TOP + PITCH * i
        parts += [text(LEFT - 10, y + 4, name, "end"), bar(place(1), place(row["lazyfire"]), y)]
        parts += [dot(place(row[peer]), y, peer) for peer in peers if peer in row]
        parts.append(
            text(WIDTH - 12, y + 4, f"{row['lazyfire']:.1f}x", "end", 'font-weight="bold"')
        )
    frame = f'viewBox="0 0 {WIDTH} {bottom + 4}" font-family="sans-serif" font-size="12"'
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" {frame}>', *parts, "</svg>\n"])
