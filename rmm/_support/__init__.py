"""What any layer may use: limits, memory, compilation, errors and type names."""
