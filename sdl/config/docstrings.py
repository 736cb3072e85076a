"""The documentation that config types carry in their source."""

import ast
import inspect
from functools import cache
from itertools import pairwise


def _one_line(text: str) -> str:
    return " ".join(text.split())


def summary(cls: type) -> str:
    """The first paragraph is for users; any other is for maintainers."""
    return _one_line((cls.__doc__ or "").split("\n\n")[0])


@cache
def attribute_docs(cls: type) -> dict[str, str]:
    """The string below each attribute, inherited ones included."""
    docs: dict[str, str] = {}
    for base in reversed(cls.__bases__):
        docs |= attribute_docs(base)
    if cls.__module__.partition(".")[0] in ("builtins", "msgspec"):
        return docs
    definition = ast.parse(inspect.getsource(cls)).body[0]
    assert isinstance(definition, ast.ClassDef)
    for pair in pairwise(definition.body):
        match pair:
            case ast.AnnAssign(target=ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                docs[name] = _one_line(text)
    return docs
