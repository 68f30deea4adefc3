"""A sweep's scores against k, as a page that needs no script."""

import html

import numpy as np
import pyarrow as pa

_TITLES = {
    "perplexity": "Held-out perplexity (lower is better)",
    "npmi": "Coherence, NPMI (higher is better)",
    "stability": "Stability (higher is better)",
}
_WIDTH = 320
_HEIGHT = 220
# The edges of the plot.
_LEFT = 56
_TOP = 34
_RIGHT = 304
_BOTTOM = 180
MARK = '<meta name="generator" content="spark-anchor sweep">'


def render_curves(scores: pa.Table, recommended: int, advice: str) -> str:
    """Return a curve for each score, with the advice below them."""
    sizes = scores["k"].to_numpy()
    curves = (
        _render_curve(sizes, scores[n].to_numpy(), title, recommended)
        for n, title in _TITLES.items()
    )
    return f"<div>{''.join(curves)}</div><p>{html.escape(advice)}</p>"


def render_page(content: str) -> str:
    """Return a whole page around some curves."""
    return (
        f'<!doctype html><html lang="en"><meta charset="utf-8">{MARK}<meta name="viewport" '
        'content="width=device-width"><title>Choosing k</title><body style="font:15px system-ui;'
        f'max-width:1000px;margin:2em auto"><main><h1>Choosing k</h1>{content}</main></body></html>'
    )


def _render_curve(sizes: np.ndarray, values: np.ndarray, title: str, recommended: int) -> str:
    def render_text(x: float, y: float, content: str, anchor: str) -> str:
        return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}">{content}</text>'

    xs = np.interp(np.log(sizes), np.log(sizes[[0, -1]] * np.array([0.9, 1.1])), (_LEFT, _RIGHT))
    low = values.min()
    high = values.max()
    ys = np.interp(values, (low - 1e-9, high + 1e-9), (_BOTTOM - 10, _TOP + 10))
    style = ",.0f" if low >= 100 else ".3f"
    parts = [
        render_text(_WIDTH / 2, 18, title, "middle"),
        render_text((_LEFT + _RIGHT) / 2, _HEIGHT - 4, "k", "middle"),
        f'<path d="M{_LEFT} {_TOP}V{_BOTTOM}H{_RIGHT}" fill="none" stroke="#888"/>',
        f'<polyline points="{" ".join(f"{x:.1f},{y:.1f}" for x, y in zip(xs, ys, strict=True))}" '
        'fill="none" stroke="#2a6fb0" stroke-width="2"/>',
    ]
    for end in {values.argmin(), values.argmax()}:
        parts.append(render_text(_LEFT - 6, ys[end] + 4, format(values[end], style), "end"))
    labelled = -np.inf
    for k, value, x, y in zip(sizes, values, xs, ys, strict=True):
        radius, colour = (6, "#c2410c") if k == recommended else (3.5, "#2a6fb0")
        parts.append(
            f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius}" fill="{colour}">'
            f"<title>k = {k}: {value:{style}}</title></circle>"
        )
        if x - labelled > 22:
            labelled = x
            parts.append(render_text(x, _BOTTOM + 16, str(k), "middle"))
    return (
        f'<svg role="img" aria-label="{title}" width="{_WIDTH}" height="{_HEIGHT}" font-size="12" '
        f'fill="currentColor">{"".join(parts)}</svg>'
    )
