"""The feeder coloured by where a fault may be."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ...learn.locating.answer import Answer
from ...package.arrays import Index, Real
from ..map.drawing import INK, add_scale, draw_outline, frame, mark_buses, mark_meters
from ..map.layout import Layout
from .words import Unit

MOST_NUMBERED = 9  # stretches
LABEL_REACH = 0.07  # about how far a number lies from its stretch, as a share of what is in view
REPORTS = {"sag_pu": ("o", "sag reported"), "indicator": ("s", "fault indicator"), "opened": ("D", "device reported")}
HEAT = LinearSegmentedColormap.from_list("probability", ["#fde9a9", "#f5a742", "#d9480f", "#7a0c0c"])
CLOSE_UP_SHARE = 0.35  # of the feeder's extent: stretches that take up less get a close-up
FAINTEST = 0.02  # of the greatest probability for a length of line: what has less stays grey


def close_up_of(answer: Answer, layout: Layout) -> Real | None:
    """(corner, 2): a box round the stretches, where they are too small to make out on the whole feeder."""
    rows = {bus.name: row for row, bus in enumerate(answer.feeder.circuit.buses)}
    spots = layout.xy[[rows[bus] for stretch in answer.stretches[:MOST_NUMBERED] for bus in stretch.buses]]
    if not layout.is_map or np.isnan(spots).any():
        return None
    whole = (np.nanmax(layout.xy, axis=0) - np.nanmin(layout.xy, axis=0)).max()
    size = max(np.ptp(spots, axis=0).max(), whole / 40)
    middle = (spots.min(axis=0) + spots.max(axis=0)) / 2
    return middle + np.array([[-0.6], [0.6]]) * size if size < CLOSE_UP_SHARE * whole else None


def draw_map(figure: Figure, answer: Answer, layout: Layout, unit: Unit, close_up: Real | None) -> None:
    whole, *near = figure.subplots(1, 1 if close_up is None else 2, squeeze=False)[0]
    detailed = near[0] if near else whole
    lines = [_colour_by_probability(axes, answer, layout) for axes in (whole, *near)]
    for axes in (whole, *near):
        frame(axes, layout, *unit)
    add_scale(figure, detailed, lines[0], "likelihood, % of the greatest")
    _number_stretches(detailed, answer, layout, layout.xy if close_up is None else close_up)
    _mark_evidence(whole, answer, layout)
    if close_up is None:
        mark_buses(whole, answer.feeder.circuit, layout)
        return
    whole.add_patch(Rectangle(tuple(close_up[0]), *np.ptp(close_up, axis=0), fill=False, edgecolor=INK, linewidth=0.7))
    detailed.set_aspect("equal", "box")
    detailed.set(xlim=close_up[:, 0], ylim=close_up[:, 1], xticks=[], yticks=[])
    detailed.set_axis_on()
    detailed.spines[:].set_visible(True)


def _colour_by_probability(axes: Axes, answer: Answer, layout: Layout) -> LineCollection:
    spans, style = answer.spans, draw_outline(axes, layout)
    density = answer.mass if spans.of_buses else answer.mass / np.maximum(spans.length_km, 1e-12)[:, None]
    share = 100 * density / density.max()
    span, cell = np.nonzero(share > 100 * FAINTEST)
    faintest_first = np.argsort(share[span, cell])
    span, cell = span[faintest_first], cell[faintest_first]
    if spans.of_buses:
        strokes = layout.xy[spans.bus[span], None] + np.array([[0, 0], [1e-9, 0]])
    else:
        strokes = np.stack([_on_line(layout, spans.line[span], spans.cell_edges[span, cell + k]) for k in (0, 1)], 1)
    style["linewidths"] = 9 if spans.of_buses else 4.5
    lines = LineCollection(list(strokes), cmap=HEAT, norm=PowerNorm(0.7, 0, 100), zorder=2.5, **style)
    lines.set_array(share[span, cell])
    axes.add_collection(lines)
    return lines


def _mark_evidence(axes: Axes, answer: Answer, layout: Layout) -> None:
    instrumented, items = answer.feeder.instrumented, answer.event.stages[0].items
    for quantity, (marker, label) in REPORTS.items():
        if buses := [instrumented.bus_of(item) for item in items if item.quantity == quantity]:
            spots = layout.near(np.array(buses), answer.feeder.topology)
            axes.scatter(*spots.T, s=16, marker=marker, color="white", edgecolors="#2f7fb8", zorder=3, label=label)
    if meters := list(dict.fromkeys(item.at for item in items if item.is_current)):
        mark_meters(axes, answer.feeder.circuit, layout, meters)
    elif axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), fontsize=8, ncols=2)


def _number_stretches(axes: Axes, answer: Answer, layout: Layout, in_view: Real) -> None:
    """`in_view` (point, 2) fill the axes."""
    reach = LABEL_REACH * (np.nanmax(in_view, axis=0) - np.nanmin(in_view, axis=0)).max()
    labels: list[complex] = []
    rows = {bus.name: row for row, bus in enumerate(answer.feeder.circuit.buses)}
    box = {"boxstyle": "circle,pad=0.25", "facecolor": "white", "edgecolor": INK, "linewidth": 0.8}
    pointer = {"arrowstyle": "-", "color": INK, "linewidth": 0.7, "shrinkA": 0, "shrinkB": 2}
    for number, stretch in enumerate(answer.stretches[:MOST_NUMBERED], 1):
        if stretch.pieces:
            piece = max(stretch.pieces, key=lambda each: each.probability)
            spot = _on_line(layout, np.array([piece.line]), np.array([(piece.start + piece.end) / 2]))[0]
        else:
            spot = layout.xy[rows[stretch.buses[0]]]
        # Neighbours' labels point different ways: a golden angle apart on a map, and clear of the rows of a tree.
        angle = 2.4 * number if layout.is_map else math.pi / 2 + 1.1 * (-1) ** number
        if layout.is_map:  # turn on, if need be, until it is clear of the labels so far
            angles = angle + np.arange(6)
            centres = complex(*spot) + reach * np.exp(1j * angles)
            is_clear = (abs(centres[:, None] - np.array(labels)) > 0.7 * reach).all(axis=1)
            angle = float(angles[is_clear.argmax()])
            labels.append(centres[is_clear.argmax()])
        place = {"xytext": (22 * math.cos(angle), 22 * math.sin(angle)), "textcoords": "offset points"}
        axes.annotate(str(number), spot, ha="center", va="center", fontsize=8, bbox=box, arrowprops=pointer, **place)


def _on_line(layout: Layout, lines: Index, positions: Real) -> Real:
    """(point, 2): where each position along each line is drawn."""
    first, second = layout.line_ends[lines].T
    _, start, end = layout.routes(first, second).swapaxes(0, 1)
    share = np.where(layout.parent[first] == second, 1 - positions, positions)
    return start + share[:, None] * (end - start)
