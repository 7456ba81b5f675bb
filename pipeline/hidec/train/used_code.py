"""A hash of the code that a run uses, so that an edit retrains only the runs that it can change.

It covers the modules of the given classes and functions, and all that those import from their own
packages. A module counts by its syntax tree, without comments, docstrings and messages. So the
expressions in a message must have no side effects.
"""

import ast
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

REGISTRIES = ("MODELS", "ENCODERS", "HEADS")
"""These tables are left out, with what is imported only for them. A run names the entries that it
has chosen, so no other entry is part of its code."""
FILE_FORMATS = "hidec.io"
"""This package is left out, because what it reads for a run is in the run's key as data."""
_LOG_CALLS = ("log.debug", "log.info", "log.warning", "log.error")

Code = Sequence[Callable[..., Any]]
"""Classes and functions."""


class _Module(NamedTuple):
    digest: str
    imports: frozenset[str]
    """Every dotted name that may be one of a module."""


def code_key(used: Code, caller: str) -> str:
    """`caller` names the module that puts `used` to work. Its imports are not followed, because
    they include what other runs choose."""
    lines = [f"{x.__module__}:{x.__qualname__}" for x in used]
    lines += [f"{name} {_parsed(name).digest}" for name in sorted({caller, *modules_of(used)})]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def modules_of(used: Code) -> set[str]:
    """The names of the modules that define these, and of all that those import in turn."""
    waiting, found = {x.__module__ for x in used}, set[str]()
    followed = {
        name
        for package in {module.partition(".")[0] for module in waiting}
        for name in _sources(package)
        # The top module holds only the public names, which lead to all the rest.
        if name != "hidec" and not f"{name}.".startswith(f"{FILE_FORMATS}.")
    }
    while waiting := (waiting & followed) - found:
        found |= waiting
        waiting = {name for module in waiting for name in _parsed(module).imports}
    return found


@functools.cache
def _sources(package: str) -> dict[str, tuple[Path, bytes]]:
    """The file and source of each module of a top-level package, as of the first call."""
    top = sys.modules[package]
    files = {package: Path(getattr(top, "__file__", None) or "")}
    for folder in map(Path, getattr(top, "__path__", [])):
        for path in folder.rglob("*.py"):
            name = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
            files[name.removesuffix(".__init__")] = path
    return {name: (path, path.read_bytes()) for name, path in files.items() if path.is_file()}


# Read on import, so that a later edit does not pass for the code that is running.
_sources("hidec")


@functools.cache
def _parsed(module: str) -> _Module:
    path, source = _sources(module.partition(".")[0])[module]
    tree = ast.parse(source, path)
    _strip(tree)
    package = module if path.stem == "__init__" else module.rpartition(".")[0]
    digest = hashlib.sha256(ast.dump(tree).encode()).hexdigest()
    return _Module(digest, frozenset(_imports(tree, package)))


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    for node in ast.walk(tree):
        match node:
            case ast.Import(names):
                yield from (alias.name for alias in names)
            case ast.ImportFrom(module, names, level):
                yield (parent := importlib.util.resolve_name("." * level + (module or ""), package))
                yield from (f"{parent}.{alias.name}" for alias in names)
            case ast.Constant(str(text)) if "." in text:  # GPU kernels are imported by name
                yield text.partition(":")[0]


def _strip(tree: ast.Module) -> None:
    """Remove what cannot change a run, and then the imports that served only that."""
    nodes = list(ast.walk(tree))
    blocks = [
        block
        for node in nodes
        for field in ("body", "orelse", "finalbody")
        if isinstance(block := getattr(node, field, None), list)
    ]
    for block in blocks:
        block[:] = [statement for statement in block if not _is_left_out(statement)]
    for call in filter(None, map(_call_with_message, nodes)):
        call.args = [argument for argument in call.args if not _is_text(argument)]
    before, after = (
        {x.id for x in each if isinstance(x, ast.Name)} for each in (nodes, ast.walk(tree))
    )
    unused = before - after
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [x for x in node.names if (x.asname or x.name) not in unused]
    for block in blocks:
        block[:] = [x for x in block if not isinstance(x, ast.Import | ast.ImportFrom) or x.names]


def _is_left_out(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str())):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))):
            return f"{owner}.{method}" in _LOG_CALLS
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name in REGISTRIES
    return False


def _call_with_message(node: ast.AST) -> ast.Call | None:
    """The call in `raise Error(...)`, or one that reports progress."""
    match node:
        case ast.Raise(ast.Call() as call):
            return call
        case ast.Call(ast.Name("report") | ast.Attribute(attr="report")):
            return node
    return None


def _is_text(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, _, right):
            return _is_text(left) or _is_text(right)
        case ast.Constant(str()) | ast.JoinedStr():
            return True
    return False
