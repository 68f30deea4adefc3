"""The benchmarks' plots. Run it on the JSON files of peers.py to draw quality against time.

python benchmarks/plots.py FIGURES.json... --output PICTURE.png
"""

import argparse
import json
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator, ScalarFormatter

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#000000", "#D55E00", "#0072B2", "#009E73", "#CC79A7"]
KINDS = {"gaussian": ":", "sparse": "s-", "fixed": "o-", "striped": "^--"}
MEASURES = {
    "error": ("mean error in distance", "log"),
    "overlap": ("anchors in common, of 100", "linear"),
    "seconds": ("seconds", "log"),
    "megabytes": ("P in MB", "log"),
}


def paper_plots(means: pd.DataFrame, folder: Path) -> None:
    """A picture for each measure: a row for each corpus, and a column for each density."""
    corpora = means.index.unique("corpus")
    densities = means.index.unique("density").drop(1.0).sort_values()
    for measure in means.columns:
        label, scale = MEASURES[measure]
        shown = corpora[-1:] if measure == "megabytes" else corpora  # it depends on V alone
        figure = Figure((12, 0.7 + 2.1 * len(shown)), layout="constrained")
        grid = figure.subplots(len(shown), len(densities), sharex=True, sharey="row", squeeze=False)
        for corpus, row in zip(shown, grid, strict=True):
            for density, axes in zip(densities, row, strict=True):
                for (kind, style), colour in zip(KINDS.items(), COLOURS, strict=False):
                    line = means.loc[corpus, kind, 1.0 if kind == "gaussian" else density][measure]
                    axes.plot(line, style, color=colour, label=kind, markersize=3, linewidth=1.2)
                axes.set(xscale="log", yscale=scale)
                axes.set_xticks([100, 400, 1600], ["100", "400", "1,600"])
                axes.xaxis.set_minor_locator(NullLocator())
                axes.grid(alpha=0.25)
            row[0].set_ylabel(corpus)
        for density, axes in zip(densities, grid[0], strict=True):
            axes.set_title(f"density {density:.0%}", fontsize=10)
        figure.supxlabel("dimensions, S", fontsize=10)
        figure.supylabel(label, fontsize=10)
        figure.legend(*axes.get_legend_handles_labels(), loc="outside upper center", ncols=4)
        figure.savefig(folder / f"paper-{measure}.png", dpi=80)


def race(files: list[Path], picture: Path) -> None:
    figure, colours = Figure((5 * len(files), 3.6), layout="constrained"), {}
    for file, axes in zip(files, figure.subplots(1, len(files), squeeze=False)[0], strict=True):
        for name, figures in json.loads(file.read_text()).items():
            colour = colours.setdefault(name, COLOURS[len(colours) % len(COLOURS)])
            course = zip(*figures["course"], strict=True)
            axes.plot(*course, "o-", color=colour, markersize=5, label=name)
        axes.set(xscale="log", title=file.stem, xlabel="seconds", ylabel="held-out perplexity")
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_formatter(ScalarFormatter())
        axes.xaxis.set_minor_locator(LogLocator(subs=(2, 5)))
        axes.grid(alpha=0.25)
        axes.legend(fontsize=8, loc="center left")
    figure.savefig(picture, dpi=90)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("figures", nargs="+", type=Path)
    parser.add_argument("--output", type=Path, required=True)
    arguments = parser.parse_args()
    race(arguments.figures, arguments.output)
