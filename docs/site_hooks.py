"""MkDocs hooks: the pages outside docs/, a reference from the docstrings, and typeset formulas."""

import html
import inspect
import re
from pathlib import Path
from typing import Any

from latex2mathml.converter import convert
from mkdocs.structure.files import File, Files

import rmm

ROOT = Path(__file__).parents[1]
_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


def on_files(files: Files, config: Any) -> Files:
    pages = {
        "index.md": (ROOT / "README.md").read_text("utf-8"),
        "CHANGELOG.md": (ROOT / "CHANGELOG.md").read_text("utf-8"),
        "CONTRIBUTING.md": (ROOT / "CONTRIBUTING.md").read_text("utf-8"),
    }
    for module in (rmm, *filter(inspect.ismodule, (getattr(rmm, name) for name in rmm.__all__))):
        names = [name for name in module.__all__ if callable(getattr(module, name))]
        entries = "".join(f"\n\n::: {module.__name__}.{name}" for name in names)
        pages[f"reference/{module.__name__}.md"] = (
            f"# {module.__name__}\n\n{module.__doc__}{entries}"
        )
    for name, text in pages.items():
        files.append(File.generated(config, name, content=text))
    for path in (ROOT / "notebooks").glob("*.ipynb"):
        files.append(File.generated(config, f"notebooks/{path.name}", abs_src_path=str(path)))
    return files


def on_page_markdown(markdown: str, **context: Any) -> str:
    """Links are written for the repository, in which docs/ is a folder beside the README."""
    markdown = re.sub(
        r"\]\((?:docs/|\.\./(?=(?:\.\./)?(?:README|CHANGELOG|CONTRIBUTING|notebooks)))",
        "](",
        markdown,
    )
    return markdown.replace("README.md)", "index.md)")


def on_page_content(content: str, **context: Any) -> str:
    """As MathML, which browsers typeset with no script and no network."""

    def typeset(match: re.Match[str]) -> str:
        return convert(html.unescape(match[2]), display="block" if match[1] == "div" else "inline")

    return _FORMULA.sub(typeset, content)
