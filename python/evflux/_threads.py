"""Tells the binding which thread receives Ctrl-C."""

from __future__ import annotations

import os
import threading
from typing import Callable


def watch_main_thread(after_fork: Callable[[], None]) -> int:
    """The main thread's identifier. `after_fork` is called on a child's main thread."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=after_fork)
    return threading.main_thread().ident or 0
