"""A kernel's error against its inputs, with the bound drawn in, and a histogram of ULPs."""

from typing import Any

import numpy as np

from vertices.model.formats import Array

LINEAR_ULPS = 1  # beyond this the axis is logarithmic
INSIDE, OUTSIDE, BOUND = "#1f5fa8", "#d1342f", "#c9ced6"


def error_figure(title: str, against: dict[str, Array], error: Array, low: Array, high: Array, inside: Array) -> Any:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(3.1 * (len(against) + 1), 3.8), layout="constrained")
    figure.suptitle(title, fontsize=10, parse_math=False)
    *panels, histogram = figure.subplots(1, len(against) + 1, sharey=True)
    reach = 1.5 * max(abs(error).max(initial=0), 1)
    for panel, (label, x) in zip(panels, against.items(), strict=True):
        panel.vlines(
            x, np.clip(low, -reach, reach), np.clip(high, -reach, reach), color=BOUND, linewidth=1, label="bound"
        )
        panel.plot(x[inside], error[inside], ".", color=INSIDE, markersize=1.5, label=f"inside ({inside.sum()})")
        panel.plot(x[~inside], error[~inside], ".", color=OUTSIDE, markersize=2.5, label=f"outside ({(~inside).sum()})")
        panel.set_xlabel(label, parse_math=False)
    panels[0].set_yscale("symlog", linthresh=LINEAR_ULPS)
    panels[0].set(ylim=(-reach, reach), ylabel="error in ULPs")
    scale = panels[0].yaxis.get_transform()
    bins = scale.inverted().transform(np.linspace(-1, 1, 61) * scale.transform(np.array([reach])))
    histogram.hist(
        [error[inside], error[~inside]], bins, stacked=True, orientation="horizontal", color=[INSIDE, OUTSIDE]
    )
    histogram.set_xlabel("elements")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, markerscale=4, frameon=False
    )
    return figure
