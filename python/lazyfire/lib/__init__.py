"""The parts of `numpy.lib` that programs commonly use."""

from lazyfire.lib import stride_tricks

__all__ = ["stride_tricks"]
