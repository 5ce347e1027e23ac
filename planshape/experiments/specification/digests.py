"""Short digests, which tell whether settings, code or stored files have changed."""

import hashlib
import json
import re
from functools import cache
from importlib.resources import files
from pathlib import Path

_NOT_BEHIND_A_RUN = ("cli", "experiments", "inspection")

# Strings are matched, and kept, so that a "#" in one is not taken for a comment. A regular
# expression is about twenty times faster here than `ast` or `tokenize`.
_LONG_STRING = r'"""(?:[^"\\]++|\\.|"(?!""))*+"""'
_STRING = "|".join([_LONG_STRING, r"'''.*?'''", r'"(?:[^"\\]++|\\.)*+"', r"'(?:[^'\\]++|\\.)*+'"])
_DOCSTRING = rf"\n *+r?{_LONG_STRING}(?= *[\n#])(?!\s*[)\]}}])"
_PROSE_OR_STRING = re.compile(rf"{_DOCSTRING}|#[^\n]*|({_STRING})", re.DOTALL)


def digest(value: object) -> str:
    """Of bytes, or of anything that JSON can hold."""
    content = value if isinstance(value, bytes) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(content).hexdigest()[:12]


@cache
def code_digest() -> str:
    """A digest of the code that does runs, which can change while the version stays the same."""
    home = Path(__file__).parents[2]
    sources = {
        *(f for f in home.rglob("*.py") if f.relative_to(home).parts[0] not in _NOT_BEHIND_A_RUN),
        *Path(str(files("planshape.domains"))).rglob("*.py"),
        home / "experiments/execution/one_run.py",
    }
    return digest(sorted(without_prose(file.read_text(encoding="utf-8")) for file in sources))


def without_prose(source: str) -> str:
    """Python source without its comments, docstrings and blank lines."""
    code = "".join(filter(None, _PROSE_OR_STRING.split(f"\n{source}\n")))
    return "\n".join(filter(None, map(str.rstrip, code.split("\n"))))
