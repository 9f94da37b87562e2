"""Sphinx's settings. Build the manual from the checkout with `sphinx-build -c docs . build/html`.

The checkout itself is the source folder, so a link that works on a git host works on the site too.
"""

import inspect
import shutil
from pathlib import Path
from types import ModuleType

from docutils import nodes
from latex2mathml.converter import convert
from sphinx.application import Sphinx
from sphinx.writers.html5 import HTML5Translator

import rmm

# The sidebar. The build warns of a page in docs/ that is not listed here.
CONTENTS = {
    "Begin": ["start-from-the-paper", "getting-started"],
    "State the uncertainty": ["tables", "sets"],
    "Fit": ["features", "fitting"],
    "Decide and report": [
        "decisions",
        "random-errors",
        "out-of-fold",
        "command-line",
        "when-does-it-help",
    ],
    "The paper": ["paper", "trade-off", "theory", "adversarial-training", "mathematics"],
    "The solvers": ["solvers", "modelling", "benchmarks", "performance"],
    "Notebooks": ["../notebooks/*"],
    "Reference": ["api/*", "reference/*"],
    "The project": ["../CHANGELOG", "../CONTRIBUTING"],
}

project = "rmm"
release = rmm.__version__
root_doc = "README"
include_patterns = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs/**", "notebooks/*.ipynb"]
exclude_patterns = [".*", "**/.*", "build"]
extensions = [
    "myst_nb",
    "numpydoc",
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "sphinx_copybutton",
]

myst_enable_extensions = ["dollarmath"]
myst_heading_anchors = 4
smartquotes = False  # a "quoted" option must stay as Python reads it

# Notebooks show their stored outputs. A widget needs a kernel, so its scripts are not fetched.
nb_execution_mode = "off"
nb_merge_streams = True
nb_ipywidgets_js = {}
nb_mime_priority_overrides = [("html", "application/vnd.jupyter.widget-view+json", None)]

default_role = "py:obj"
autosummary_generate = False
autodoc_typehints = "none"
autodoc_member_order = "groupwise"
autodoc_default_options = {
    "members": True,
    # What a class inherits from these is documented by Python and by scikit-learn.
    "inherited-members": "BaseException, tuple, BaseEstimator, _MetadataRequester",
    "exclude-members": ", ".join(
        f"set_{method}_request" for method in ("fit", "score", "predict", "decision_function")
    ),
}
numpydoc_show_class_members = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"rmm {release}"
html_math_renderer = "mathml"
html_static_path = ["site.css"]
html_css_files = ["site.css"]
html_show_copyright = False
html_sourcelink_suffix = ""  # so that a notebook's source is a file that Jupyter opens
copybutton_exclude = ".linenos, .gp, .go"  # prompts, and what an example prints


def reference_page(module: ModuleType) -> str:
    """A table of the module's public names, and then their docstrings."""
    title = module.__name__
    names = [name for name in module.__all__ if callable(getattr(module, name))]
    parts = [
        f"{title}\n{'=' * len(title)}",
        f".. automodule:: {title}\n   :no-members:\n   :no-inherited-members:",
        ".. autosummary::\n   :signatures: none\n" + "".join(f"\n   {name}" for name in names),
    ]
    for name in names:
        kind = "class" if inspect.isclass(getattr(module, name)) else "function"
        parts.append(f".. auto{kind}:: {name}")
    return "\n\n".join(parts) + "\n"


def write_reference(app: Sphinx) -> None:
    folder = Path(app.confdir) / "api"
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    for module in (rmm, *filter(inspect.ismodule, (getattr(rmm, name) for name in rmm.__all__))):
        (folder / f"{module.__name__}.rst").write_text(reference_page(module), encoding="utf-8")


def add_contents(app: Sphinx, page: str, source: list[str]) -> None:
    """Here, and not in the README, where a git host would show the directives as code."""
    if page == root_doc:
        for caption, pages in CONTENTS.items():
            entries = "\n".join(f"docs/{name}" for name in pages)
            source[0] += (
                f"\n```{{toctree}}\n:caption: {caption}\n:hidden:\n:glob:\n{entries}\n```\n"
            )


def typeset(translator: HTML5Translator, formula: nodes.math | nodes.math_block) -> None:
    """As MathML, which browsers typeset with no script and no network."""
    display = "block" if isinstance(formula, nodes.math_block) else "inline"
    translator.body.append(convert(formula.astext(), display=display))
    raise nodes.SkipNode


def add_index_page(app: Sphinx, error: Exception | None) -> None:
    if error is None and app.builder.name == "html":
        shutil.copy(app.outdir / f"{root_doc}.html", app.outdir / "index.html")


def setup(app: Sphinx) -> None:
    app.add_html_math_renderer("mathml", (typeset, None), (typeset, None))
    app.connect("builder-inited", write_reference)
    app.connect("source-read", add_contents)
    app.connect("build-finished", add_index_page)
