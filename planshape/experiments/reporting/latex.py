"""A table for a paper. Names stay text, whatever they hold."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from planshape.text import cell

_ESCAPES = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "&%#_{}"},
        **{sign: f"{{{sign}}}" for sign in "[*"},  # After a row's end, they would be its options.
        **{sign: f"\\texttt{{\\char{ord(sign)}}}" for sign in '\\~^"`$'},
        **{sign: f"${sign}$" for sign in "<>|"},
        **{g: f"$\\{unicodedata.name(g).split()[-1].lower()}$" for g in "αβγδεζηθκμνξπρστφχψω"},
        "λ": r"$\lambda$",
        "±": r"$\pm$",
    }
)


def tabular(header: Sequence[str], rows: Iterable[Sequence[object]], left: int) -> str:
    """The first `left` columns hold names, and the rest numbers."""

    def line(values: Sequence[object]) -> str:
        texts = [cell(value).translate(_ESCAPES) for value in values]
        names = (text.replace("-", "-{}") if "--" in text else text for text in texts[:left])
        numbers = (re.sub(r"(?<!e)-(?=\d)", "$-$", text) for text in texts[left:])
        return " & ".join([*names, *numbers]) + r" \\"

    columns = "l" * left + "r" * (len(header) - left)
    head = [r"% Needs \usepackage{booktabs}", rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    body = [line(header), r"\midrule", *map(line, rows)]
    return "\n".join([*head, *body, r"\bottomrule", r"\end{tabular}", ""])
