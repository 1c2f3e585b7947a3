"""Polars plans on the cudf GPU engine, with every fallback to the CPU reported."""

from __future__ import annotations

import copy
import functools
import importlib
import threading
from typing import TYPE_CHECKING, Any, cast

from evflux.errors import ArgumentError, BackendError, warn

if TYPE_CHECKING:
    import polars as pl
    from polars._typing import EngineType
    from typing_extensions import TypeAlias

__all__ = ["Engine", "FallbackWarning", "check_engine", "collect", "managed_engine"]

Engine: TypeAlias = "str | pl.GPUEngine"

_ENGINE_NAMES = ("auto", "in-memory", "streaming", "gpu")
_reported: set[str] = set()
_reported_lock = threading.Lock()


class FallbackWarning(UserWarning):
    """A plan that was meant for the GPU ran on the CPU."""


def check_engine(engine: Engine) -> None:
    """Raise `ArgumentError` unless `collect` takes this engine."""
    if isinstance(engine, str):
        if engine in _ENGINE_NAMES:
            return
    elif isinstance(engine, importlib.import_module("polars").GPUEngine):
        return
    names = ", ".join(map(repr, _ENGINE_NAMES))
    raise ArgumentError(f"engine must be {names} or a polars.GPUEngine, not {engine!r}")


def collect(lazy_frame: pl.LazyFrame, engine: Engine = "auto") -> pl.DataFrame:
    """Run a plan on `engine`: "auto", "in-memory", "streaming", "gpu" or a `polars.GPUEngine`.

    What the GPU cannot run is run on the CPU, with one `FallbackWarning` for each distinct reason.
    An engine made with `raise_on_fail=True` raises `BackendError` instead.
    """
    check_engine(engine)
    if isinstance(engine, str) and engine != "gpu":
        return lazy_frame.collect(engine=cast("EngineType", engine))
    try:
        return lazy_frame.collect(engine=_strict(engine))
    # Polars, cudf, RMM and the CUDA bindings share no base class for "cannot run here".
    except Exception as error:
        reason = _first_line(error)
        if not isinstance(engine, str) and engine.config.get("raise_on_fail"):
            raise BackendError(f"the gpu engine cannot run: {reason}") from error
    # A fault in the plan itself is raised here, and is not blamed on the GPU.
    result = lazy_frame.collect()
    _warn_once(f"the gpu engine cannot run, so evflux uses the CPU: {reason}")
    return result


def managed_engine() -> pl.GPUEngine:
    """Return a GPU engine on pooled, prefetching managed memory, for work beyond the card's own.

    All such engines share one pool on the current device. Where RMM or a GPU is missing, the
    result is a plain GPU engine, and a `FallbackWarning` says so.
    """
    import polars as pl

    try:
        resource = _managed_resource()
    except (ImportError, RuntimeError, MemoryError) as error:
        _warn_once(f"managed GPU memory is not available: {_first_line(error)}")
        return pl.GPUEngine()
    # cudf's default, streaming executor replaces the resource with one of its own.
    return pl.GPUEngine(memory_resource=resource, executor="in-memory")


@functools.cache
def _managed_resource() -> Any:
    resources = importlib.import_module("rmm.mr")
    pool = resources.PoolMemoryResource(resources.ManagedMemoryResource())
    return resources.PrefetchResourceAdaptor(pool)


def _strict(engine: Engine) -> pl.GPUEngine:
    """Return an engine that raises where Polars would fall back in silence."""
    import polars as pl

    if isinstance(engine, str):
        return pl.GPUEngine(raise_on_fail=True)
    strict = copy.copy(engine)
    strict.config = {**engine.config, "raise_on_fail": True}
    return strict


def _first_line(error: BaseException) -> str:
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def _warn_once(message: str) -> None:
    with _reported_lock:
        if message in _reported:
            return
        _reported.add(message)
    warn(message, FallbackWarning)
