"""Sphinx settings: `sphinx-build -W docs docs/_build`."""

import convexdet

project = "convexdet"
release = convexdet.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
exclude_patterns = ["_build"]
myst_heading_anchors = 3
autodoc_typehints = "none"  # the docstrings give the types, with their shapes
autodoc_member_order = "bysource"
napoleon_use_ivar = True
napoleon_use_rtype = False
default_role = "py:obj"
html_theme_options = {"page_width": "1100px", "description": "Convex estimation and detector design"}
