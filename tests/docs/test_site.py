"""The site builds with no warning, holds every public name, and needs no network to be read."""

import inspect
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

import rmm

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def pages(tmp_path_factory):
    """Each built page, parsed, by its path."""
    pytest.importorskip("myst_nb", reason="the site needs the extra [docs]")
    from bs4 import BeautifulSoup  # which the theme depends on

    site = tmp_path_factory.mktemp("site") / "html"
    command = [sys.executable, "-m", "sphinx", "-q", "-W", "-c", "docs", ".", str(site)]
    subprocess.run(command, cwd=ROOT, check=True)
    return {
        path: BeautifulSoup(path.read_text("utf-8"), "html.parser") for path in site.rglob("*.html")
    }


def page_named(pages, name):
    (page,) = (page for path, page in pages.items() if path.name == f"{name}.html")
    return page


def test_the_reference_has_every_public_name(pages):
    for module in (rmm, *filter(inspect.ismodule, (getattr(rmm, name) for name in rmm.__all__))):
        page = page_named(pages, module.__name__)
        for name in module.__all__:
            if callable(getattr(module, name)):
                assert page.find(id=f"{module.__name__}.{name}"), name
    assert page_named(pages, "rmm").find(id="rmm.RMClassifierCV.predict")  # which is inherited


def test_links_lead_somewhere_and_nothing_is_fetched(pages):
    anchors = {path: {tag["id"] for tag in page(id=True)} for path, page in pages.items()}
    for path, page in pages.items():
        for tag in page.select("a[href], link[href], script[src], img[src]"):
            url = urlsplit(tag.get("href") or tag["src"])
            if url.scheme or url.netloc:
                assert tag.name == "a" or url.scheme == "data", (path.name, url)
                continue
            target = (path.parent / unquote(url.path)).resolve() if url.path else path
            assert target.exists(), (path.name, url)
            assert not url.fragment or unquote(url.fragment) in anchors[target], (path.name, url)


def test_formulas_are_typeset_and_notebooks_show_their_pictures(pages):
    assert page_named(pages, "index").select('math[display="block"]')
    for path, page in pages.items():
        assert not any("\\" in formula.text for formula in page("math")), path.name
    for notebook in ROOT.glob("notebooks/*.ipynb"):
        assert page_named(pages, notebook.stem).select(".cell_output img"), notebook.name
