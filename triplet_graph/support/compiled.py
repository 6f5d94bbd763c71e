"""The one way that loops are compiled. Importing this loads numba."""

import hashlib
import inspect
import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, event
from numba.core.runtime import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)


def compiled(function: Function, **options: Any) -> Function:
    """Compile on the first call, and release the GIL so that plain threads run it in parallel.

    numba's own `parallel=True` would bring a second OpenMP runtime in beside torch's.
    """
    settings: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    jit: Any = numba.njit(function, **settings, **options)
    try:
        jit._cache = _Cache(function, options)
    except RuntimeError:
        log.debug("No folder is writable, so %s is compiled in every process.", function.__name__)
    return cast(Function, jit)


def compiled_fastmath(function: Function) -> Function:
    """Like `compiled`, and free to reorder sums. NaN and infinity keep their meaning."""
    return compiled(function, fastmath={"reassoc", "contract", "arcp", "nsz", "afn"})


class _Cache(caching.FunctionCache):
    """numba's own cache watches one file, though it builds callees and constants into the code."""

    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function)
        self._options = {name: _constant(value) for name, value in options.items()}

    def _index_key(self, sig: Any, codegen: Any) -> Any:
        # Not before the first call: a callee may be defined further down its file.
        parts = sorted({repr(self._options), *_ingredients(self._py_func, set())})
        return super()._index_key(sig, codegen), hashlib.sha256(repr(parts).encode()).hexdigest()

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first load all that it can compile, and SciPy with it: a third of a second.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:  # a full disk costs the next run its time, and this one nothing
            with suppress(OSError):
                self.flush()  # the index may point at older code


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> Iterator[str]:
    """Yield the source of a function's file and the constants it reads; and so for its callees."""
    seen.add(function)
    yield hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).hexdigest()
    package, names = function.__module__.partition(".")[0], set(_names(function.__code__))
    scopes = [function.__globals__, inspect.getclosurevars(function).nonlocals]
    for module in map(function.__globals__.get, names):
        if isinstance(module, ModuleType) and module.__name__.partition(".")[0] == package:
            scopes.append(vars(module))
    for name, value in ((n, scope[n]) for scope in scopes for n in names if n in scope):
        callee = inspect.unwrap(value) if callable(value) else None  # a kernel or an intrinsic
        if not isinstance(callee, FunctionType):
            yield f"{name} = {_constant(value)}"
        elif callee not in seen and callee.__module__.partition(".")[0] == package:
            yield from _ingredients(callee, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names + code.co_freevars
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _constant(value: object) -> object:
    """Spell a value in the same way in every process; None if numba would not freeze it."""
    if isinstance(value, np.ndarray | np.generic):
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, tuple | set):
        return list(map(_constant, sorted(value) if isinstance(value, set) else value))
    if isinstance(value, int | float | str | np.dtype):
        return value
    return getattr(value, "_fields", None)  # of a NamedTuple's class


class _AnnounceCompiling(event.Listener):
    """Explains the pause of the first run."""

    announced = False

    def on_start(self, compiling: Any) -> None:
        # Every library's functions pass here, and one made by `exec` has no module.
        module = compiling.data["dispatcher"].py_func.__module__ or ""
        if module.startswith("triplet_graph.") and not self.announced:
            self.announced = True
            log.info("Compiling the fast loops for this machine; later runs skip this.")

    def on_end(self, compiling: Any) -> None:
        pass


event.register("numba:compile", _AnnounceCompiling())
