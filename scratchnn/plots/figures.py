"""Plots, written to files or shown in a notebook. None opens a window, or needs a screen."""

import itertools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
lazy from matplotlib.figure import Figure
lazy from matplotlib.ticker import LogLocator, NullFormatter

from scratchnn.notices import in_a_notebook, notify
from scratchnn.plots.fonts import save_figure

type Curve = tuple[Sequence[float], Sequence[float]]  # x and y

COLOURS = {"training": "tab:blue", "validation": "tab:orange"}  # the same in every panel


def _figure(width: float, height: float) -> Any:
    return Figure(figsize=(width, height), dpi=110, layout="constrained")


def unused_path(stem: str, suffix: str) -> Path:
    names = (f"{stem}{f'-{n}' if n > 1 else ''}{suffix}" for n in itertools.count(1))
    return next(path for path in map(Path, names) if not path.exists())


def place_for(path: str | Path | None, stem: str) -> Path | None:
    """With no path: None, to show the plot, in a notebook; anywhere else, a new file."""
    if path is None and not in_a_notebook():
        notify(f"plot written to {(path := unused_path(stem, '.png'))}")
    return None if path is None else Path(path)


def plot_curves(
    path: str | Path | None,
    panels: Mapping[str, Mapping[str, Curve]],
    ylim: tuple[float, float] | None = None,
) -> None:
    """One panel for each measure, one line for each named curve, against epochs."""
    figure = _figure(max(8, 5 * len(panels)), 4)
    for index, (measure, curves) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), index + 1)
        for name, (x, y) in curves.items():
            marker = "o" if len(x) <= 30 else None
            axes.plot(x, y, label=name, color=COLOURS.get(name), marker=marker, markersize=3)
        values = np.concatenate([y for _, y in curves.values()])
        if measure in ("loss", "perplexity") and ylim is None and len(values):
            _spread_out(axes, values)
        axes.set_xlabel("epoch")
        axes.set_ylabel(measure.replace("_", " "), parse_math=False)
        axes.grid(alpha=0.3)
        beside = {"loc": "center left", "bbox_to_anchor": (1, 0.5)} if len(curves) > 2 else {}
        for label in axes.legend(**beside).get_texts():
            label.set_parse_math(False)
        if index == 0 and ylim is not None:
            axes.set_ylim(*ylim)
    save_figure(figure, path)


def _spread_out(axes: Any, values: np.ndarray) -> None:
    """A logarithmic axis, where the high values at the start would flatten the rest."""
    if values.min() > 0 and values.max() > 4 * values.min():
        axes.set_yscale("log")
        steps = (1, 2, 5) if values.max() < 1000 * values.min() else (1,)
        axes.yaxis.set_major_locator(LogLocator(subs=steps))
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(NullFormatter())


def plot_gradients(
    path: str | Path, panels: Mapping[str, Mapping[str, Sequence[np.ndarray]]], clipping: str
) -> None:
    """For each cell, the gradient's size step by step: as it is, and dashed, after clipping."""
    figure = _figure(5 * len(panels), 4)
    for index, (title, cells) in enumerate(panels.items()):
        axes = figure.add_subplot(1, len(panels), index + 1)
        for name, (plain, clipped) in cells.items():
            (line,) = axes.semilogy(plain, label=name)
            axes.semilogy(clipped, "--", color=line.get_color())
        axes.plot([], "--", color="grey", label=clipping)
        axes.set(title=title, xlabel="steps back in time", ylabel="length of the input's gradient")
        axes.grid(alpha=0.3)
        axes.legend()
    save_figure(figure, path)


def plot_attention(
    maps: Sequence[tuple[Sequence[str], Sequence[str], np.ndarray]],
    sides: tuple[str, str] = ("question", "answer"),
    *,
    titles: Sequence[str] = (),
    path: str | Path | None = None,
) -> None:
    """A heat map for each (question, answer, weights); weights is (len(answer), len(question))."""
    are_words = not isinstance(maps[0][0], str)  # and not single characters
    slant = {"rotation": 60, "ha": "right", "rotation_mode": "anchor"} if are_words else {}
    cell, margin = (0.3, 1.5) if are_words else (0.2, 0.8)
    rows, columns = (max(weights.shape[axis] for *_, weights in maps) for axis in (0, 1))
    figure = _figure(
        1.7 + margin + min(1.2 * cell * columns, 30), len(maps) * (margin + min(cell * rows, 20))
    )
    for index, (question, answer, weights) in enumerate(maps):
        axes = figure.add_subplot(len(maps), 1, index + 1)
        image = axes.imshow(weights, cmap="magma", vmin=0, vmax=1)
        axes.set_xticks(range(len(question)), list(question), parse_math=False, **slant)
        axes.set_yticks(range(len(answer)), list(answer), parse_math=False)
        axes.set(xlabel=sides[0], ylabel=sides[1])
        axes.set_title(titles[index] if titles else "", parse_math=False)
    figure.colorbar(image, ax=figure.axes, label="attention weight", shrink=0.8)
    save_figure(figure, place_for(path, "attention"))


def plot_words(path: str | Path | None, words: Sequence[str], points: np.ndarray) -> None:
    """Write each word at its point, (len(words), 2)."""
    figure = _figure(9, 7)
    axes = figure.add_subplot()
    axes.scatter(*points.T, s=12)
    for word, point in zip(words, points, strict=True):
        axes.annotate(word, point, xytext=(3, 3), textcoords="offset points", parse_math=False)
    axes.set(xlabel="first principal component", ylabel="second principal component")
    axes.margins(0.1)
    save_figure(figure, path)
