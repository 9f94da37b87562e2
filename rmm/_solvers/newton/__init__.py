"""Newton's method, for the smooth losses and for the hinge on many rows."""
