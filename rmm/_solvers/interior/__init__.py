"""A primal–dual interior-point method for dense problems."""
