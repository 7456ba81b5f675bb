"""A hash of the code that a run uses, so that an edit retrains only the runs that it can change.

It covers the modules of the given classes and functions, and all that those import from their own
packages. Code from outside hidec also leads into any other module that is not an installed library.
A module counts by its syntax tree, without comments, docstrings and messages. So the expressions in
a message must have no side effects.
"""

import ast
import functools
import hashlib
import importlib.util
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

REGISTRIES = ("MODELS", "ENCODERS", "HEADS")
"""These tables of hidec's are left out, with what is imported only for them. A run names the
entries that it has chosen, so no other entry is part of its code."""
FILE_FORMATS = "hidec.io"
"""This package is left out, because what it reads for a run is in the run's key as data."""
_LIBRARIES = {"site-packages", "dist-packages"}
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
    return _digest(used, {caller, *modules_of(used)})


def outside_key(used: Code) -> str | None:
    """A hash of only the code from outside hidec, if there is any."""
    return _digest(used, modules) if (modules := outside_files(used)) else None


def outside_files(used: Code) -> dict[str, Path]:
    """The file of each module from outside hidec, by the module's name."""
    names = modules_of([x for x in used if _package(x.__module__) != "hidec"])
    return {x: _sources(_package(x))[x][0] for x in sorted(names) if _package(x) != "hidec"}


def modules_of(used: Code) -> set[str]:
    """The names of the modules that define these, and of all that those import in turn."""
    own = {"hidec", *(_package(x.__module__) for x in used)}

    def is_followed(name: str, importer: str) -> bool:
        # hidec's top module holds only the public names, which lead to all the rest.
        if name == "hidec" or f"{name}.".startswith(f"{FILE_FORMATS}."):
            return False
        package = _package(name)
        is_open = package in own or (_package(importer) != "hidec" and _is_local(package))
        return is_open and name in _sources(package)

    waiting, found = {x.__module__ for x in used if is_followed(x.__module__, "hidec")}, set[str]()
    while waiting := waiting - found:
        found |= waiting
        waiting = {name for x in waiting for name in _parsed(x).imports if is_followed(name, x)}
    return found


def _digest(used: Code, modules: Iterable[str]) -> str:
    lines = [f"{x.__module__}:{x.__qualname__}" for x in used]
    lines += [f"{name} {_parsed(name).digest}" for name in sorted(modules)]
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()


def _package(module: str) -> str:
    return module.partition(".")[0]


def _locations(package: str) -> tuple[Path, list[Path]]:
    """A top-level module's file and, if it is a package, its folders. This imports nothing."""
    if top := sys.modules.get(package):
        file, folders = getattr(top, "__file__", None), getattr(top, "__path__", None)
    elif package.isidentifier() and (spec := importlib.util.find_spec(package)):
        file, folders = spec.origin, spec.submodule_search_locations
    else:
        file, folders = None, None
    return Path(file or ""), [Path(folder) for folder in folders or ()]


def _is_local(package: str) -> bool:
    """Whether it is code that the user may edit, and not Python's own or an installed library."""
    if package in sys.stdlib_module_names:
        return False
    file, folders = _locations(package)
    return _LIBRARIES.isdisjoint(step for path in (file, *folders) for step in path.parts)


@functools.cache
def _sources(package: str) -> dict[str, tuple[Path, bytes]]:
    """The file and source of each module of a top-level package, as of the first call."""
    file, folders = _locations(package)
    files = {package: file} if file.suffix == ".py" else {}
    for folder in folders:
        for path in folder.rglob("*.py"):
            name = ".".join([package, *path.relative_to(folder).with_suffix("").parts])
            files[name.removesuffix(".__init__")] = path
    return {name: (path, path.read_bytes()) for name, path in files.items() if path.is_file()}


# Read on import, so that a later edit does not pass for the code that is running.
_sources("hidec")


@functools.cache
def _parsed(module: str) -> _Module:
    path, source = _sources(_package(module))[module]
    tree = ast.parse(source, path)
    _strip(tree, REGISTRIES if _package(module) == "hidec" else ())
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


def _strip(tree: ast.Module, registries: Sequence[str]) -> None:
    """Remove what cannot change a run, and then the imports that served only that."""
    nodes = list(ast.walk(tree))
    blocks = [
        block
        for node in nodes
        for field in ("body", "orelse", "finalbody")
        if isinstance(block := getattr(node, field, None), list)
    ]
    for block in blocks:
        block[:] = [statement for statement in block if not _is_left_out(statement, registries)]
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


def _is_left_out(statement: ast.stmt, registries: Sequence[str]) -> bool:
    match statement:
        case ast.Expr(ast.Constant(str())):
            return True
        case ast.Expr(ast.Call(ast.Attribute(ast.Name(owner), method))):
            return f"{owner}.{method}" in _LOG_CALLS
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name in registries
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
