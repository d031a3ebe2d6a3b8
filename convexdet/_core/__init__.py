"""The compiled modules, built from ``csrc/``, and their type stubs."""
