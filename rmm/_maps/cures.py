"""The maps that messages advise, as options that a front end can word."""

from collections import UserString

from .._support.messages import Option

# These are code. An option whose value is a plain str would be shown in quotes.
RAMPS = Option("features", UserString("rmm.features.Ramps()"))
RULES = Option("features", UserString("rmm.features.Rules()"))
