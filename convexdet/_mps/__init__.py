"""MPS files as text. Nothing here imports NumPy, which takes longer than the command line's other work."""
