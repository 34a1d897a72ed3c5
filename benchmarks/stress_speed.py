"""How many inputs a second does `engrain stress` try, beside the usual shell loop?

    python benchmarks/stress_speed.py [--inputs N]

Both are whole commands on the same programs, which are right, so neither stops early. The loop runs
its generator, the program and the reference as fresh processes, with no sandbox.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engrain.support.output.terminal import table

READ = "input()\na = list(map(int, input().split()))\n"
FILES = {
    "gen.py": "import random, sys\n"
    "def generate(size):\n"
    "    return f'{size}\\n' + ' '.join(str(random.randint(-999, 999)) for _ in range(size))\n"
    "if __name__ == '__main__':\n"
    "    random.seed(sys.argv[1])\n"
    "    print(generate(random.randint(1, 10)))\n",
    "brute.py": f"{READ}print(max(sum(a[i:j]) for j in range(len(a) + 1) for i in range(j)))\n",
    "mine.py": f"{READ}best, run = a[0], 0\n"
    "for x in a:\n    run = max(run + x, x)\n    best = max(best, run)\nprint(best)\n",
}
LOOP = """for i in $(seq "$1"); do
    "$0" gen.py "$i" > in; "$0" mine.py < in > out; "$0" brute.py < in > ans; cmp out ans || exit
done"""


def timed(command, folder):
    start = time.perf_counter()
    printed = subprocess.check_output(command, cwd=folder, stderr=subprocess.DEVNULL)
    return printed, time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--inputs", type=int, default=1000)
    count = parser.parse_args().inputs
    with tempfile.TemporaryDirectory() as folder:
        for name, text in FILES.items():
            Path(folder, name).write_text(text)
        tools = "--generator", "gen.py", "--reference", "brute.py", "--inputs", str(count)
        printed, ours = timed(
            [sys.executable, "-m", "engrain", "stress", "mine.py", *tools, "--json"], folder
        )
        _, theirs = timed(["sh", "-c", LOOP, sys.executable, str(count // 4)], folder)
    rates = json.loads(printed)["inputs"] / ours, count // 4 / theirs
    print(
        table(
            ["Engrain", "shell loop", "ratio"],
            [[f"{x:.1f}" for x in (*rates, rates[0] / rates[1])]],
        )
    )


if __name__ == "__main__":
    main()
