"""Answers as plain data: for JSON, a CSV table, and GeoJSON."""

import json
import math
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...formats.files import PathLike
from ...formats.outputs import new_file
from ...learn.locating.answer import Answer
from ...learn.locating.locate import SCALARS
from ...learn.locating.stretches import Stretch
from ...learn.location import Location
from .words import Unit, headline, is_placed, route


def as_dicts(answers: Sequence[Answer], found: Location, unit: Unit) -> list[dict[str, Any]]:
    """One for each event. In miles, each length is given in both units."""
    results = []
    for row, answer in enumerate(answers):
        lines, zones = found.lines[row] != "", found.zones[row] != ""
        result = {
            "event": answer.event.label,
            "summary": headline(answer, unit),
            "fault_type": answer.fault_type,
            "lines": found.lines[row][lines].tolist(),
            "line_probability": found.line_probability[row][lines].tolist(),
            "zones": found.zones[row][zones].tolist(),
            "zone_probability": found.zone_probability[row][zones].tolist(),
            **_with_unit({name: getattr(answer, name) for name in SCALARS}, unit),
            "elsewhere": answer.elsewhere._asdict(),
            "stretches": [_stretch(stretch, unit) for stretch in answer.stretches],
            "notes": answer.notes,
            "assumptions": answer.assumptions,
        }
        results.append(result)
    return results


def write_table(answers: Sequence[Answer], found: Location, unit: Unit, path: PathLike, force: bool) -> None:
    """A row for each event. One that is not on these lines has no place in it."""
    import pandas as pd

    from ...formats.tables.writing import write_csv

    rows = []
    for row, answer in enumerate(answers):
        first = answer.stretches[0] if is_placed(answer) else None
        numbers = {name: getattr(answer, name) if first else math.nan for name in SCALARS}
        numbers["elsewhere_probability"] = answer.elsewhere_probability
        x, y = first.coordinates[len(first.coordinates) // 2] if first and first.coordinates else (math.nan, math.nan)
        rows.append(
            {
                "event": answer.event.label,
                "fault_type": answer.fault_type,
                "line": found.lines[row, 0] if first else "",
                "line_probability": found.line_probability[row, 0] if first else math.nan,
                **_with_unit(numbers, unit),
                "stretch": route(first) if first else "",
                "stretch_probability": first.probability if first else math.nan,
                "device": first.device if first else None,
                "x": x,
                "y": y,
                "summary": headline(answer, unit),
                "notes": " ".join(answer.notes),
            }
        )
    table = pd.DataFrame(rows)
    write_csv(table.round({name: 4 for name in table if name not in ("x", "y")}), path, force)


def write_geojson(answers: Sequence[Answer], unit: Unit, path: PathLike, force: bool) -> None:
    """A feature for each stretch, in the feeder's own coordinates. One with none has no geometry."""
    features = []
    for answer in filter(is_placed, answers):
        for rank, stretch in enumerate(answer.stretches, 1):
            properties = _stretch(stretch, unit)
            points = properties.pop("coordinates")
            if len(set(points)) > 1:
                geometry = {"type": "LineString", "coordinates": points}
            else:
                geometry = {"type": "Point", "coordinates": points[0]} if points else None
            known = {"event": answer.event.label, "fault_type": answer.fault_type, "rank": rank}
            features.append({"type": "Feature", "geometry": geometry, "properties": known | properties})
    with new_file(path, force) as draft:
        draft.write_text(json.dumps({"type": "FeatureCollection", "features": features}, indent=1), encoding="utf-8")


def _stretch(stretch: Stretch, unit: Unit) -> dict[str, Any]:
    return _with_unit({name: value for name, value in asdict(stretch).items() if name != "pieces"}, unit)


def _with_unit(values: dict[str, Any], unit: Unit) -> dict[str, Any]:
    lengths = {name.removesuffix("km"): value for name, value in values.items() if name.endswith("_km")}
    return values | {name + unit.name: km * unit.per_km for name, km in lengths.items()}
