"""The machinery of the commands one folder up.

What they share is here: problems, solvers, timing, judging and reports. Each has a package for the
rest.
"""
