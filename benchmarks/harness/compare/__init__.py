"""The parts of ``compare.py``: what it runs, a user's own file or solver, and its reports."""
