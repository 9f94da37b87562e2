"""Newton's method, for soft margins on many rows."""
