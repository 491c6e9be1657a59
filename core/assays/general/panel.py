"""Sizes and shapes, sample by sample."""

from core.assays.exhibits import Exhibit, Table, histogram, scatter
from core.assays.recipe import Findings


def panel(findings: Findings) -> list[Exhibit]:
    objects, calibrated = findings.objects, findings.unit == "um"
    area, area_unit = ("area_um2", "µm²") if calibrated else ("area_px", "pixels")
    diameter = f"diameter_{findings.unit}"
    diameter_title = f"Diameter ({'µm' if calibrated else 'px'})"
    rows = tuple(
        (
            *(str(sample), f"{len(found):,}", f"{found[area].sum():,.0f}"),
            "{1:,.1f} ({0:,.1f}–{2:,.1f})".format(*found[diameter].quantile([0.25, 0.5, 0.75])),
            *(
                f"{found[name].median():.2f}"
                for name in ("aspect_ratio", "circularity", "solidity")
            ),
        )
        for sample, found in objects.groupby("sample", sort=False)
    )
    header = (
        *("Sample", "Objects", f"Their area ({area_unit})", diameter_title),
        *("Aspect ratio", "Circularity", "Solidity"),
    )
    caption = (
        "Medians of the counted objects, with the middle half of the diameters. The diameter is "
        "that of a disc of the same area; a disc has 1 for each of the last three."
    )
    return [
        Table("Size and shape", header, rows, caption),
        histogram(objects, diameter, "Size of the objects", diameter_title),
        scatter(objects, diameter, "circularity", "Shape by size", diameter_title, "Circularity"),
    ]
