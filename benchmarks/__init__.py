"""The race against other tools, and the asv suite. Both read the jobs in ``benchmarks/jobs``."""
