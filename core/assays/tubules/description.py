"""What is measured on a tubule, whoever outlined it."""

from dataclasses import dataclass

import numpy as np

from core.assays.network import CROP
from core.assays.recipe import OBLIQUE, Description
from core.imaging.filters import gaussian
from core.measure.basics import basic_shapes
from core.measure.crops import aligned_crops
from core.measure.density import relative_density, resized
from core.measure.depth import object_depth
from core.measure.regions import Regions
from core.measure.tissue import TEXTURE_VALUES, tissue_texture
from core.nn.hyperlayer import PATCH_PX
from core.records import RGB, Array, Image
from core.segment.tubules.network import INSIDE, LUMEN, TUBULE_CELLS, predict

#: A cut is oblique if it is this much longer than wide, or bent so that it fills less of its hull.
OBLIQUE_RATIO, OBLIQUE_SOLIDITY = 1.5, 0.9
#: A tubule is measured at this many pixels to a cell of the network.
FINENESS = 2
MARGIN_CELLS, LONGEST_CELLS = 12, 256
#: A lumen's edge may move about this far, if the stain differs this much across it.
EDGE_PX, LEAST_LUMEN_CONTRAST = 2.0, 0.3
SHAPES = ("aspect_ratio", "circularity", "solidity")
#: What the logistic regression reads.
ALL_MEASURES = (
    *("diameter_px", "lumen_share", "epithelium_height_px"),
    *(*SHAPES, "tubule_likeness", "texture"),
)


@dataclass(frozen=True, eq=False)
class CloseUp:
    """One tubule and its surroundings, redrawn at a standard width."""

    step: float  #: of its pixels, in the image's
    density: Array
    nuclear: Array
    depth: Array  #: distance from the wall; 0 outside the tubule
    lumen: Array  #: bool
    likeness: float  #: the share of the outlined area that the network takes for tubule

    @property
    def lumen_share(self) -> float:
        return float(self.lumen.sum() / np.count_nonzero(self.depth))

    @property
    def height_px(self) -> float:
        """How thick an even lining of the wall must be to have the epithelium's area."""
        reach = np.quantile(self.depth[self.depth > 0], 1 - self.lumen_share)
        # The wall lies half a pixel beyond the centres of the outermost pixels.
        return float(reach - 0.5) * self.step


def describe(image: Image, regions: Regions) -> Description:
    """Oblique cuts get sizes like any other, and `oblique` = 1 to keep them out of summaries."""
    rows, textures, patches = [], [], []
    for index in range(len(regions)):
        view = close_up(image, regions, index)
        rows.append((view.lumen_share, view.height_px, view.likeness))
        textures.append(tissue_texture(view.density, view.nuclear, view.depth, view.lumen))
        patches.append(patch(image, regions, index))
    lumen_share, height, likeness = np.reshape(rows, (-1, 3)).T
    shapes = basic_shapes(regions)
    oblique = (shapes["aspect_ratio"] > OBLIQUE_RATIO) | (shapes["solidity"] < OBLIQUE_SOLIDITY)
    measures = {
        "diameter_px": regions.width,
        "lumen_share": lumen_share,
        "epithelium_height_px": height,
        OBLIQUE: oblique.astype(float),
        **{name: shapes[name] for name in SHAPES},
        "tubule_likeness": likeness,
    }
    features = {
        CROP: aligned_crops(image, regions),
        "texture": np.array(textures, np.float32).reshape(-1, TEXTURE_VALUES),
        "patch": np.array(patches, np.float16).reshape(-1, PATCH_PX, PATCH_PX),
    }
    return Description(measures, features)


def close_up(image: Image, regions: Regions, index: int) -> CloseUp:
    # A bent tubule is far narrower than its least caliper, and its area tells.
    width = min(regions.width[index], 4 * regions.area[index] / max(regions.perimeter[index], 1))
    cell = max(width / TUBULE_CELLS, regions.length[index] / LONGEST_CELLS, 0.1)
    margin = int(MARGIN_CELLS * cell) + 1
    window = tuple(
        slice(max(side.start - margin, 0), side.stop + margin) for side in regions.window(index)
    )
    light, own = image.grey[window], regions.labels[window] == index + 1
    cells = max(round(own.shape[0] / cell), 1), max(round(own.shape[1] / cell), 1)
    shape = FINENESS * cells[0], FINENESS * cells[1]
    maps = predict(relative_density(resized(light, cells)))
    cover = resized(own, shape)
    inside = cover >= min(0.5, cover.max())
    density = relative_density(resized(light, shape))
    # Haematoxylin absorbs red, which eosin and Schiff's reagent let through.
    nuclear = density
    if image.channel_names == RGB:
        nuclear = relative_density(resized(image.pixels[window][..., 0], shape))
    return CloseUp(
        float(np.sqrt(own.size / inside.size)),
        *(density, nuclear, object_depth(inside.astype(np.int32))),
        lumen=inside & _sharpened(resized(maps[LUMEN], shape) > 0.5, density),
        likeness=float(resized(maps[INSIDE], shape)[inside].mean()),
    )


def _sharpened(lumen: Array, density: Array) -> Array:
    """Move a lumen's edge to where the stain is half way between the lumen's and the lining's."""
    if not lumen.any():
        return lumen
    near, smooth = gaussian(lumen.astype(np.float32), EDGE_PX), gaussian(density, 0.7)
    within, around = smooth[lumen & (near < 0.98)], smooth[~lumen & (near > 0.02)]
    if not (within.size and around.size):
        return lumen
    pale, stained = np.median(within), np.median(around)
    if stained - pale < LEAST_LUMEN_CONTRAST:
        return lumen
    return np.where(smooth < (pale + stained) / 2, near > 0.1, near > 0.9)


def patch(image: Image, regions: Regions, index: int) -> Array:
    """The paper's input: 100 × 100, from −1 (dark) to 1 (glass), and 0 outside the tubule."""
    own = regions.mask(index)
    height, width = (max(round(PATCH_PX * size / max(own.shape)), 1) for size in own.shape)
    density = relative_density(resized(image.grey[regions.window(index)], (height, width)))
    top, left = (PATCH_PX - height) // 2, (PATCH_PX - width) // 2
    square = np.zeros((PATCH_PX, PATCH_PX), np.float32)
    levels = (1 - density).clip(-1, 1) * resized(own, (height, width))
    square[top : top + height, left : left + width] = levels
    return square
