"""Time `--help` and `--version` beside a bare interpreter: python -m benchmarks.start_up"""

import subprocess
import sys
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("mturk-pipeline")


def quickest(*command: object) -> float:
    times = []
    for _ in range(15):
        started = time.perf_counter()
        subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - started)
    return min(times)


def main() -> None:
    bare = quickest(sys.executable, "-c", "pass")
    for option in ("--help", "--version"):
        print(f"{option}: {quickest(PROGRAM, option) / bare:.1f} times a bare interpreter")


if __name__ == "__main__":
    main()
