"""Sphinx's settings:  sphinx-build -W docs build/manual"""

import cvxreg

project, release = "cvxreg", cvxreg.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc"]
default_role = "code"
myst_heading_anchors = 3
templates_path = ["templates"]
exclude_patterns = ["templates"]
html_theme, html_title, html_show_copyright = "furo", "cvxreg", False

autodoc_typehints = "none"  # the docstrings give the types in words
numpydoc_show_class_members = False
# Attributes are in each class's own docstring, and scikit-learn's methods have their own manual.
autosummary_context = {
    "shown": [
        "fit",
        "predict",
        "primal",
        "dual",
        "source",
        "latex",
        "save",
        "figures",
        "save_figures",
        "to_test",
        "save_test",
        "to_dict",
    ]
}
