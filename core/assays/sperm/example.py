"""Generated smears: stained human-like sperm with tails, among debris."""

from collections.abc import Mapping

import numpy as np
from PIL import Image as Canvas
from PIL import ImageDraw

from core.assays.recipe import Example, GeneratedField
from core.imaging.filters import gaussian, shrink
from core.records import Array, Image, ObjectClass

UM_PER_PX = 0.15
HEIGHT_PX, WIDTH_PX = 720, 900
#: One object lies in each cell of a grid, anywhere clear of the cell's walls.
CELL_PX, CLEARANCE_PX = 140, 32
SUPERSAMPLING = 4
BACKGROUND = np.array([226, 222, 230], np.float32)
#: Optical density per unit of stain in red, green and blue.
HEAD_STAIN = np.array([1.05, 1.7, 0.42], np.float32)
TAIL_STAIN = np.array([0.36, 0.33, 0.1], np.float32)
BLUR_PX, NOISE_LEVELS = 0.9, 2.5

#: Means of length (µm), width (µm), taper, raggedness and the acrosome's share of the length.
NORMAL_FORM = (4.6, 3.0, 0.08, 0.008, 0.5)
ABNORMAL_FORMS = {
    "tapered": (5.6, 2.5, 0.12, 0.012, 0.42),
    "pyriform": (5.3, 3.1, 0.45, 0.012, 0.45),
    "round": (3.8, 3.4, 0.0, 0.012, 0.12),
    "amorphous": (4.6, 3.2, 0.1, 0.055, 0.3),
    "small acrosome": (4.4, 2.8, 0.08, 0.012, 0.22),
}
DEBRIS_FORM = (4.6, 3.6, 0.0, 0.06, 0.0)
FORM_SPREAD = (0.27, 0.17, 0.05, 0.003, 0.06)


def draw_field(random: np.random.Generator, shares: Mapping[str, float]) -> GeneratedField:
    """A bright field whose objects are drawn from the classes with the given shares."""
    cells = np.array(list(np.ndindex(WIDTH_PX // CELL_PX, HEIGHT_PX // CELL_PX)))
    centres = cells * CELL_PX + random.uniform(CLEARANCE_PX, CELL_PX - CLEARANCE_PX, cells.shape)
    centres += np.array([WIDTH_PX, HEIGHT_PX]) % CELL_PX / 2
    classes = random.choice(list(shares), len(cells), p=list(shares.values())).tolist()
    heads = np.zeros((HEIGHT_PX, WIDTH_PX), np.float32)
    labels = np.zeros(heads.shape, np.int32)
    threads = Canvas.new("L", (2 * WIDTH_PX, 2 * HEIGHT_PX))
    pen = ImageDraw.Draw(threads)
    for label, ((x, y), kind) in enumerate(zip(centres, classes, strict=True), 1):
        abnormal = random.choice(list(ABNORMAL_FORMS.values()))
        usual = {"normal": NORMAL_FORM, "abnormal": abnormal}.get(kind, DEBRIS_FORM)
        form, angle = random.normal(usual, FORM_SPREAD), random.uniform(0, 2 * np.pi)
        cover, stain = _head(random, form, angle, grainy=kind == "non_sperm")
        top, left = int(y) - CLEARANCE_PX, int(x) - CLEARANCE_PX
        window = np.s_[top : top + len(cover), left : left + len(cover)]
        heads[window] += cover * stain
        labels[window][cover > 0.5] = label
        if kind != "non_sperm":
            neck = complex(int(x), int(y)) + np.exp(1j * angle) * 0.47 * form[0] / UM_PER_PX
            _draw_tail(random, pen, neck, angle)
    for x, y, radius, level in random.uniform((0, 0, 2, 40), (*threads.size, 8, 255), (40, 4)):
        pen.circle((x, y), radius, int(level))

    tails = shrink(np.array(threads, np.float32), 2) / 255
    across, down = np.linspace(-1, 1, WIDTH_PX), np.linspace(-1, 1, HEIGHT_PX)[:, None]
    vignette = (0.03 * (across**2 + down**2)).astype(np.float32)
    channels = [
        level * gaussian(np.exp(-heads * head - tails * tail - vignette), BLUR_PX)
        for level, head, tail in zip(BACKGROUND, HEAD_STAIN, TAIL_STAIN, strict=True)
    ]
    pixels = np.dstack(channels)
    pixels += NOISE_LEVELS * random.standard_normal((*heads.shape, 1), np.float32)
    image = Image.from_array(pixels.clip(0, 255).round().astype(np.uint8), UM_PER_PX)
    return GeneratedField(image, labels, classes)


def _head(
    random: np.random.Generator, form: Array, angle: float, grainy: bool
) -> tuple[Array, Array]:
    """A square of how much of each pixel the head covers, and one of its stain."""
    length, width, taper, raggedness, acrosome = form
    side = 2 * CLEARANCE_PX
    offsets = ((np.arange(side * SUPERSAMPLING) + 0.5) / SUPERSAMPLING - side / 2).astype(
        np.float32
    )
    turned = (offsets + 1j * offsets[:, None]) * np.complex64(np.exp(-1j * angle) * 2 * UM_PER_PX)
    along = turned.real / np.float32(length)
    across = turned.imag / (1 - np.float32(taper) * np.tanh(1.5 * along)) / np.float32(width)
    bearings = np.linspace(-np.pi, np.pi, 90)
    edge = 1 + raggedness * sum(
        random.normal() * np.cos(k * bearings + random.uniform(0, 2 * np.pi)) for k in (3, 4, 5)
    )
    inside = np.hypot(along, across) < np.interp(np.arctan2(across, along), bearings, edge)
    cover, along = shrink(inside.astype(np.float32), SUPERSAMPLING), shrink(along, SUPERSAMPLING)
    grain = gaussian(random.standard_normal(cover.shape, np.float32), 1.3)
    if grainy:
        return cover, random.uniform(0.6, 0.9) * np.exp(1.8 * grain)
    nucleus = 0.5 + 0.5 * np.tanh(5 * (along + 1 - 2 * acrosome))
    return cover, random.normal(1, 0.07) * (0.36 + 0.64 * nucleus) * (1 + 0.2 * grain)


def _draw_tail(
    random: np.random.Generator, pen: ImageDraw.ImageDraw, neck: complex, angle: float
) -> None:
    """A midpiece and a wandering, thinning tail, on a canvas of twice the field's size."""
    steps, step_px = 45, 1 / UM_PER_PX
    bends = np.cumsum(random.normal(0, 0.013, steps))
    path = 2 * (neck + np.cumsum([0, *(step_px * np.exp(1j * (angle + np.cumsum(bends))))]))
    for start, stop, width, level in ((20, steps, 4, 120), (4, 21, 5, 170), (0, 5, 9, 255)):
        points = [(point.real, point.imag) for point in path[start : stop + 1]]
        pen.line(points, level, width, joint="curve")


EXAMPLE = Example(
    classes=(
        ObjectClass("normal", "normal"),
        ObjectClass("abnormal", "abnormal"),
        ObjectClass("non_sperm", "ignore"),
    ),
    samples={
        "Donor A": {"normal": 0.81, "abnormal": 0.14, "non_sperm": 0.05},
        "Donor B": {"normal": 0.57, "abnormal": 0.35, "non_sperm": 0.08},
        "Donor C": {"normal": 0.27, "abnormal": 0.63, "non_sperm": 0.10},
    },
    fields_per_sample=8,
    draw=draw_field,
)
