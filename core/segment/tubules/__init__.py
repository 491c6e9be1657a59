"""The starter segmenter of seminiferous tubules, which finds their size by itself."""
