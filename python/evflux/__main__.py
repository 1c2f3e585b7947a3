"""Runs the `evflux` program that the package carries."""

import importlib.util
import os
import signal
import sys


def main() -> None:
    # An editable install keeps the sources and the built files in separate folders.
    native = importlib.util.find_spec("evflux._native")
    if native is None or native.origin is None:
        sys.exit("evflux: the package's compiled part is missing; install it again")
    program = os.path.join(os.path.dirname(native.origin), "bin", "evflux")
    if sys.platform == "win32":
        import subprocess

        # Windows cannot replace a process. Ctrl-C reaches both, and is the program's to handle;
        # SIG_IGN would be inherited.
        for number in (signal.SIGINT, signal.SIGBREAK):
            signal.signal(number, lambda *_: None)
        sys.exit(subprocess.call([f"{program}.exe", *sys.argv[1:]]))
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program, [program, *sys.argv[1:]])


if __name__ == "__main__":
    main()
