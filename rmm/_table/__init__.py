"""From a typed table to rows and sets: the one way, for Python and for the command line.

``stating`` turns a model's settings into a header when it is fitted. ``reading`` takes from any
table the features and the bars that a header names. ``inputs`` makes sets of those bars.
"""
