"""From cells back to pixels: outlines are drawn at the image's own resolution.

The log odds of foreground are interpolated between cells. To them is added the detail that the
grid lost (a pixel's level less the interpolated level), by a learned gain for each channel.
"""

import numpy as np
from numba import njit

from core.records import Array
from core.segment.taught.grid import Grid, Window


def trace_runs(
    grid: Grid, tile: Window, odds: Array, basins: Array, means: Array, pixels: Array, gains: Array
) -> Array:
    """A tile's foreground as a table of runs, each labelled with its basin.

    `odds`, `basins` and `means` start at the tile's corner and go on for one cell past it, if
    the grid does. `pixels` cover those cells. `gains` are in log odds per unit of the file.
    """
    row_firsts, row_shares = grid.between(0, tile[0])
    column_firsts, column_shares = grid.between(1, tile[1])
    cover = grid.cover(tile)
    coarse = odds - (gains[:, None, None] * means).sum(axis=0) if gains.any() else odds
    coarse, basins = np.ascontiguousarray(coarse), np.ascontiguousarray(basins)
    spans = row_firsts, row_shares, column_firsts, column_shares
    return _trace(coarse, basins, pixels, gains, *spans, cover[0].start, cover[1].start)


@njit(nogil=True, cache=True)
def _trace(
    coarse: Array,
    basins: Array,
    pixels: Array,
    gains: Array,
    row_firsts: Array,
    row_shares: Array,
    column_firsts: Array,
    column_shares: Array,
    top: int,
    left: int,
) -> Array:
    cells, width = len(column_firsts) - 1, len(column_shares)
    # Pages that are never written take no memory, so there is room for the worst case.
    table, count = np.empty((len(row_shares) * width, 4), np.int32), 0
    busy = np.empty(cells, np.int64)
    for i in range(len(row_firsts) - 1):
        below, spans = min(i + 1, len(basins) - 1), 0
        for j in range(cells):
            k = min(j + 1, basins.shape[1] - 1)
            busy[spans] = j
            spans += max(basins[i, j], basins[i, k], basins[below, j], basins[below, k]) >= 0
        for y in range(row_firsts[i], row_firsts[i + 1]):
            v, last, end = row_shares[y - row_firsts[0]], -1, -1
            for j in busy[:spans]:
                k = min(j + 1, basins.shape[1] - 1)
                a, b, c, d = basins[i, j], basins[i, k], basins[below, j], basins[below, k]
                x = column_firsts[j]
                while x < column_firsts[j + 1]:
                    basin, stop = a, column_firsts[j + 1]
                    if not a == b == c == d:
                        u, stop = column_shares[x - column_firsts[0]], x + 1
                        # The nearest corner that has a basin.
                        near, far = ((a, b), (c, d)) if v < 0.5 else ((c, d), (a, b))
                        side = int(u >= 0.5)
                        basin = near[side] if near[side] >= 0 else near[1 - side]
                        if basin < 0:
                            basin = far[side] if far[side] >= 0 else far[1 - side]
                        if min(a, b, c, d) < 0:
                            odds = (1 - v) * ((1 - u) * coarse[i, j] + u * coarse[i, k])
                            odds += v * ((1 - u) * coarse[below, j] + u * coarse[below, k])
                            for channel in range(len(gains)):
                                odds += gains[channel] * pixels[y - top, x - left, channel]
                            if odds <= 0:
                                basin = -1
                    if basin >= 0:
                        if basin != last or x != end:
                            table[count, 0], table[count, 1], table[count, 3] = y, x, basin
                            count += 1
                        table[count - 1, 2], last, end = stop, basin, stop
                    x = stop
    return table[:count].copy()
