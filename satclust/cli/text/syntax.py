"""From text to a tree, with Python's own parser.

A column may be called `class` or `2nd`, and a spreadsheet curls quotation marks. So each token is
first replaced by one that Python takes, and the tree's leaves are read from the original.
"""

from __future__ import annotations

import ast
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from satclust.errors import InputError

MAX_LENGTH, MAX_DEPTH = 10_000, 40
_MAX_SIZE = 20_000  # nodes, where an operand that is used twice counts twice
_CONTEXT = 50  # characters on either side of a mistake
_TOKEN = re.compile(
    r"""(?P<space>\s+)
    |(?P<quoted>`(?:[^`]|``)+`)
    |(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"
        |[\u2018\u2019][^\u2018\u2019]*[\u2018\u2019]|[\u201c\u201e][^\u201c\u201d]*[\u201c\u201d])
    |(?P<number>(?:[0-9]+(?:_[0-9]+)*(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w\u0300-\u036f]))
    |(?P<word>[\w\u0300-\u036f]+)
    |(?P<sign>\*\*|[<>=!]=|<>|&&|\|\||[-+*/^<>=&|~()\[\],.\u2260\u2264\u2265\u2212\xd7])
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_WORDS = "and", "or", "not", "in"
_KEYWORDS = "dims", "metric", "scores", "weight"
_SIGNS = {"=": "==", "<>": "!=", "^": "**", "&": "and", "&&": "and", "|": "or", "||": "or"}
_SIGNS |= {"\u2260": "!=", "\u2264": "<=", "\u2265": ">=", "\u2212": "-", "\xd7": "*"}
_STAND_INS = {"quoted": "x", "word": "x", "string": "''", "number": "1"}
_OPENING = {")": "(", "]": "["}
_SPACES = " If a name has spaces, put a column's in `backticks`, and a point's in 'quotes'."


class Token(NamedTuple):
    kind: str
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def quoted(heading: str) -> str:
    """A column's heading as it is written in text."""
    token = _TOKEN.fullmatch(heading)
    bare = token and token.lastgroup == "word" and heading.casefold() not in _WORDS
    return heading if bare else "`" + heading.replace("`", "``") + "`"


class Syntax:
    """A parsed text. `place` says where the user wrote it."""

    def __init__(self, text: str, place: str) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(
                f"{place}: the text has {len(text):,} characters, and the limit is "
                f"{MAX_LENGTH:,}. Split it into several rules."
            )
        self.text, self.place = text.strip(), place
        found = (Token(str(x.lastgroup), x[0], x.start()) for x in _TOKEN.finditer(self.text))
        self._tokens = [each for each in found if each.kind != "space"]
        if not self._tokens:
            raise InputError(f"{place}: the text is empty.")
        self._check_tokens()
        self._offsets: list[int] = []  # of each token in what Python parses
        self.tree = self._parsed()
        self._size(self.tree, 1)

    def _check_tokens(self) -> None:
        open_brackets: list[Token] = []
        for token in self._tokens:
            if token.kind == "stray" and token.text in "'\"`\u2018\u2019\u201c\u201e":
                raise self._error(token, token, "This quotation mark is not closed.")
            if token.kind == "stray":
                hint = "Put a column's name in `backticks` if it has such signs."
                hint = "Write 5% as 0.05." if token.text == "%" else hint
                raise self._error(token, token, f"{token.text!r} has no meaning here. {hint}")
            if token.text in _OPENING.values():
                open_brackets.append(token)
                if len(open_brackets) > MAX_DEPTH:
                    raise self._too_deep()
            elif token.text in _OPENING and not (
                open_brackets and open_brackets.pop().text == _OPENING[token.text]
            ):
                raise self._error(token, token, f"This bracket closes no {_OPENING[token.text]}.")
        self._check_commas()
        if open_brackets:
            raise self._error(open_brackets[-1], open_brackets[-1], "This bracket is not closed.")

    def _check_commas(self) -> None:
        """Refuse 2,300 and 60,5 after an operator, where the comma could also end an argument."""
        tokens = self._tokens
        for sign, first, comma, last in zip(
            tokens, tokens[1:], tokens[2:], tokens[3:], strict=False
        ):
            operand = sign.kind == "sign" and sign.text not in "([,-"
            glued = comma.text == "," and last.start == first.end + 1
            if operand and glued and first.kind == last.kind == "number":
                message = (
                    "Write a number with a decimal point and no comma, or put a space after it."
                )
                raise self._error(first, last, message)

    def _stand_in(self, at: int) -> str:
        kind, text, _ = self._tokens[at]
        if text == "Not" and self.text.startswith("(", self._tokens[at].end):
            return "x"  # the function, as it is printed
        if kind == "word" and text.casefold() in _WORDS:
            return text.casefold()
        if text == "=" and at > 1 and self._tokens[at - 1].text in _KEYWORDS:
            before = self._tokens[at - 2].text
            counted = before == "(" and self._tokens[max(at - 3, 0)].text.casefold() != "diameter"
            return "=" if before in ("(", ",") and not counted else "=="
        return _STAND_INS.get(kind) or _SIGNS.get(text, text)

    def _parsed(self) -> ast.expr:
        code = ""
        for at, token in enumerate(self._tokens):
            self._offsets.append(len(code))
            code += self._stand_in(at) + " "
            before = self._tokens[at - 1]
            if at and self._is_operand(before) and self._is_operand(token):
                hint = _SPACES if token.kind == "word" else ""
                raise self._error(before, token, f"Something is missing between these two.{hint}")
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse(code, mode="eval").body
        except (RecursionError, MemoryError):
            raise self._too_deep() from None
        except SyntaxError as error:
            if not error.offset or error.offset >= len(code):
                last = self._tokens[-1]
                raise self._error(last, last, "Something is missing after this.") from None
            token = self._token_at(error.offset - 1)
            raise self._error(token, token, f"{token.text!r} cannot stand here.") from None

    def _is_operand(self, token: Token) -> bool:
        return token.kind in _STAND_INS and token.text.casefold() not in _WORDS

    def _size(self, node: ast.expr, depth: int) -> int:
        """Refuse a tree that is too deep, or that would grow too large."""
        if depth > MAX_DEPTH:
            raise self._too_deep()
        inner = [x for _, x in terms(node)] if is_sum(node) else _children(node)
        size = 1 + sum(self._size(each, depth + 1) for each in inner)
        chained = isinstance(node, ast.Compare) and len(node.ops) > 1
        extreme = isinstance(node, ast.Call) and self.called(node) in ("max", "min")
        if chained or (extreme and len(inner) > 2):
            size *= 2
        if size > _MAX_SIZE:
            raise self._too_deep()
        return size

    def _too_deep(self) -> InputError:
        return InputError(
            f"{self.place}: the text is nested too deeply. The limit is {MAX_DEPTH} levels."
        )

    def _token_at(self, offset: int) -> Token:
        return self._tokens[bisect_right(self._offsets, offset) - 1]

    def _ends(self, node: ast.expr | ast.keyword) -> tuple[Token, Token]:
        return self._token_at(node.col_offset), self._token_at((node.end_col_offset or 1) - 1)

    def source(self, node: ast.expr | ast.keyword) -> str:
        """The text of a node."""
        first, last = self._ends(node)
        return self.text[first.start : last.end]

    def word(self, node: ast.expr | ast.keyword) -> str:
        """A name, an attribute's name or a keyword, without any backticks."""
        token = self._ends(node)[isinstance(node, ast.Attribute)]
        return token.text[1:-1].replace("``", "`") if token.kind == "quoted" else token.text

    def called(self, node: ast.Call) -> str:
        """The name of a function or a method, in lower case and with no underscores."""
        return self.word(node.func).casefold().replace("_", "")

    def constant(self, node: ast.Constant) -> str | float:
        kind, text, _ = self._ends(node)[0]
        if kind == "number":
            return float(text)
        if "\\" not in text or text[0] not in "'\"":
            return text[1:-1]
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.literal_eval(text)
        except (SyntaxError, ValueError):
            raise self.error(node, "Write a backslash twice.") from None

    def columns(self) -> Iterator[str]:
        """The words that may be columns, but for those that a diameter is measured on."""
        waiting = [self.tree]
        while waiting:
            node = waiting.pop()
            inner = _children(node)
            if isinstance(node, ast.Name):
                yield self.word(node)
            elif isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                inner = [] if self.called(node) == "diameter" else inner[1:]
            waiting += inner

    def calls(self) -> set[str]:
        """The functions that it uses."""
        return {self.called(each) for each in ast.walk(self.tree) if isinstance(each, ast.Call)}

    def error(self, node: ast.expr | ast.keyword, message: str) -> InputError:
        """An error that points at a node."""
        first, last = self._ends(node)
        return self._error(last if isinstance(node, ast.Attribute) else first, last, message)

    def _error(self, first: Token, last: Token, message: str) -> InputError:
        start, end = max(first.start - _CONTEXT, 0), min(last.end, first.start + 2 * _CONTEXT)
        lead, line = "..." if start else "", re.sub(r"\s", " ", self.text[start : end + _CONTEXT])
        tail = "..." if end + _CONTEXT < len(self.text) else ""
        pointer = " " * (len(lead) + first.start - start) + "^" * (end - first.start)
        return TextError(f"{self.place}: {message}\n  {lead}{line}{tail}\n  {pointer}")


class TextError(InputError):
    """A mistake in a text, whose message points at it."""


def is_sum(node: ast.expr) -> bool:
    return isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add)


def terms(node: ast.expr) -> list[tuple[ast.expr, ast.expr]]:
    """The terms of a sum, each after the sum up to it. A long sum does not count as a deep one."""
    found = []
    while isinstance(node, ast.BinOp) and is_sum(node):
        found.append((node, node.right))
        node = node.left
    return [(node, node), *reversed(found)]


def _children(node: ast.expr) -> list[ast.expr]:
    inner = (x.value if isinstance(x, ast.keyword) else x for x in ast.iter_child_nodes(node))
    return [each for each in inner if isinstance(each, ast.expr)]
