"""The method of multipliers, for boxes and for penalties that set weights to zero."""
