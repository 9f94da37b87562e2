"""The method of multipliers: for boxes, ellipsoids, and penalties that set weights to zero."""
