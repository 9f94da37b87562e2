"""The machinery of the scripts one folder up: problems, solvers, timing, judging and reports."""
