"""The entry points that solve, verify and build problems."""
