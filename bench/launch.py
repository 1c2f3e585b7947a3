"""Runs a command, and prints its output, time and peak memory as JSON.

A child's peak counts the memory of the process that started it, so this one stays small: it is
run with `python -I -S`.
"""

import json
import resource
import subprocess
import sys
import time

if __name__ == "__main__":
    start = time.perf_counter()
    done = subprocess.run(sys.argv[1:], stdout=subprocess.PIPE, text=True, check=False)
    seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    figures = {"seconds": seconds, "user_seconds": usage.ru_utime, "system_seconds": usage.ru_stime}
    print(json.dumps(figures | {"max_rss": usage.ru_maxrss, "stdout": done.stdout}))
    sys.exit(done.returncode)
