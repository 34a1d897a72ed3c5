"""What does C++ cost in the sandbox, beside plain g++ and a binary under bubblewrap?

    python benchmarks/cpp_speed.py

The precompiled header is built first, if the cache does not hold it yet.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from bubblewrap import confined

from engrain.judge import CPP, Judge, Problem, StreamTest
from engrain.sandbox import Sandbox
from engrain.sandbox.languages.gcc import FLAGS

PROGRAM = """#include <bits/stdc++.h>
int main() {
    std::vector<long long> numbers(std::istream_iterator<long long>(std::cin), {});
    std::sort(numbers.begin(), numbers.end());
    std::cout << numbers.back() << "\\n";
}
"""
TEST = StreamTest("1 3 2\n", "3\n")


def side_by_side(title, rounds, ours, theirs):
    def milliseconds(step, number):
        start = time.perf_counter()
        assert step(number)
        return (time.perf_counter() - start) * 1000

    times = [(milliseconds(ours, n), milliseconds(theirs, n)) for n in range(rounds)]
    mine, other = (statistics.median(side) for side in zip(*times, strict=True))
    print(f"{title:10} {mine:8.1f} ms   baseline {other:8.1f} ms   {other / mine:4.1f}x")


def main():
    with Sandbox() as sandbox, tempfile.TemporaryDirectory() as folder:
        judge, binary = Judge(Problem("", ""), sandbox, CPP), Path(folder, "a.out")
        judge.builds(PROGRAM)
        gcc = ["g++", "-std=gnu++20", *FLAGS, "-xc++", "-", "-o", binary]
        side_by_side(
            "compiling",
            3,
            lambda n: judge.builds(f"{PROGRAM}// {n}").verdict == "accepted",
            lambda _: subprocess.run(gcc, input=PROGRAM, text=True).returncode == 0,
        )
        run = confined([binary], binary)
        side_by_side(
            "a test",
            200,
            lambda _: judge.run(PROGRAM, TEST).verdict == "accepted",
            lambda _: subprocess.check_output(run, input=TEST.input, text=True) == TEST.output,
        )


if __name__ == "__main__":
    main()
