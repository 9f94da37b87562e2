"""The subcommands of ``proofs.py``, a module each, with their inputs."""
