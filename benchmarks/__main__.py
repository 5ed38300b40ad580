"""Times whole commands against the project's speed goals, and prints a Markdown table."""

import gzip
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import generate

ROOT = Path(__file__).resolve().parent.parent
LARGE = ROOT / "benchmarks" / "large"
RUNS = 3
_TIME_JSON = """
import gzip, json, sys, time
content = gzip.open(sys.argv[1]).read()
start = time.perf_counter()
parsed = json.loads(content)
print(time.perf_counter() - start)
"""


class Timing(NamedTuple):
    seconds: float
    gib: float
    result: Any


def run(*arguments: str | Path) -> Timing:
    """The median of a few runs of the whole command, each in a new process."""
    timings = []
    for _ in range(RUNS):
        with tempfile.TemporaryFile() as output:
            start = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-m", "caplan", *map(str, arguments), "-o", "json"], stdout=output
            )
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            if os.waitstatus_to_exitcode(status) not in (0, 1):
                sys.exit(f"caplan {arguments[0]} failed")
            output.seek(0)
            peak = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
            timings.append(Timing(seconds, peak, json.load(output)))
    return sorted(timings, key=lambda each: each.seconds)[RUNS // 2]


def rows(scratch: Path) -> Iterator[tuple[str, str, str, bool]]:
    sample = run("simulate", "--cluster", ROOT / "sample-clusters" / "eks" / "snapshot.json")
    yield "EKS sample", f"{sample.seconds:.2f} s", "0.6 s", sample.seconds <= 0.6

    dump = LARGE / "cluster.json.gz"
    large = "--cluster", dump, "--groups", LARGE / "cloud"
    loads = statistics.median(
        float(subprocess.check_output([sys.executable, "-c", _TIME_JSON, dump])) for _ in range(RUNS)
    )
    for name, more, goal in (("`--replays 1`", ("--replays", "1"), 4), ("default replays", (), 10)):
        timing = run("simulate", *large, *more)
        measured = f"{timing.seconds:.1f} s, {timing.seconds / loads:.1f} × `json.loads` ({loads:.2f} s)"
        yield f"`large`, {name}", measured, f"{goal} ×", timing.seconds <= goal * loads
    recorded = json.loads((LARGE / "expected.json").read_text())["runs"]
    nodes, unhelped = sum(timing.result["added"].values()), sum(each["unhelped"] for each in timing.result["workloads"])
    totals = [each["nodes"] for each in recorded]
    close = all(abs(nodes - total) <= 0.03 * total for total in totals) and unhelped == recorded[0]["unhelped"]
    goal_text = f"within 3% of {min(totals)} to {max(totals)}; {recorded[0]['unhelped']} pods"
    yield "`large`, nodes added and pods unhelped", f"{nodes} nodes; {unhelped} pods", goal_text, close

    (scratch / "deploy.json").write_text(json.dumps(generate.deploy(50, 10), indent=1))
    review = run("review", *large, "-f", scratch / "deploy.json")
    tried = sum(each["effect"] != "skipped" for each in review.result["clusters"][0]["constraints"])
    yield (
        "`review` of 50 workloads on `large`",
        f"{review.seconds:.1f} s, {tried} constraints tried",
        "30 s",
        review.seconds <= 30,
    )

    for groups in (20, 200):
        with gzip.open(scratch / f"{groups}.json.gz", "wt", compresslevel=1) as file:
            json.dump(generate.cluster(groups), file)
    for command in (("audit",), ("simulate",), ("simulate", "--replays", "1")):
        tenth, whole = (run(*command, "--cluster", scratch / f"{groups}.json.gz") for groups in (20, 200))
        ratio = whole.seconds / tenth.seconds
        measured = f"{whole.seconds:.1f} s, {whole.gib:.2f} GiB, {ratio:.1f} × a tenth of it"
        met = whole.seconds <= 20 and whole.gib <= 2 and ratio <= 13
        yield f"Generated 5,000 nodes, `{' '.join(command)}`", measured, "20 s, 2 GiB, 13 ×", met


def main() -> None:
    print("| Work | Measured | Goal | Met |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, measured, goal, met in rows(Path(scratch)):
            print(f"| {work} | {measured} | {goal} | {'yes' if met else 'no'} |", flush=True)


main()
