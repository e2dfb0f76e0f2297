"""Sets the mathematics when the site is built, so that a page loads no script for it.

LaTeX between dollars becomes MathML. The plain-text indices of docstrings and tables, as in
x_{t+1} or T^(1−c), are lowered and raised.
"""

import html
import re

from bs4 import BeautifulSoup
from latex2mathml.converter import convert

_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.DOTALL)
_GROUP = r"\{([^{}]*)\}|\(((?:[^()]|\([^()]*\))*)\)"
# A subscript's base follows no Latin letter, which tells 2ηx_t from a name such as lipschitz_f.
_SUBSCRIPT = re.compile(r"(?<![A-Za-z_])(\w['′̂]?)_(?:\{([^{}]*)\}|(max|min|[^\W_])(?![A-Za-z\d_]))")
_SUPERSCRIPT = re.compile(rf"(?<=\S)\^(?:{_GROUP}|(\d+(?:\.\d+)?|\w))")


def on_page_content(page_html: str, **_: object) -> str:
    page = BeautifulSoup(_FORMULA.sub(_as_mathml, page_html), "html.parser")
    for text in page.find_all(string=re.compile("[_^]")):
        if not text.find_parent(["code", "pre", "math"]):
            text.replace_with(BeautifulSoup(_with_indices(html.escape(text, False)), "html.parser"))
    return str(page)


def _as_mathml(formula: re.Match[str]) -> str:
    display = "block" if formula[1] == "div" else "inline"
    return convert(html.unescape(formula[2]), display=display)


def _with_indices(text: str) -> str:
    return _SUPERSCRIPT.sub(r"<sup>\1\2\3</sup>", _SUBSCRIPT.sub(r"\1<sub>\2\3</sub>", text))
