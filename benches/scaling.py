#!/usr/bin/env python3
"""Measure how keyfold scales, and print a Markdown table.

threads: --threads against one. size: ten times --scale against --scale. start: a job on ten lines.
outputs: a job with several outputs against each of them alone. diff, trace: that command against one run.
cache: runs that fill and use a cache against a full one.
"""

import argparse
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from measure import HERE, KEYFOLD, Trial, add_common_options, input_path, take_turns, trial
from workloads import SUMMARIES, WORKLOADS, select

AGGREGATING = ["word-count", "book-tags", "stations", "access-log", "customers"]
LIMITED = ["total-sort-128m", "customers-128m", "large-join-128m"]
START_RUNS = 100


def finish(trials: list[Trial], runs: int) -> None:
    take_turns(trials, runs)
    for each in trials:
        if each.error:
            raise SystemExit(f"{each.workload.job}: {each.error}")


def threads(args: argparse.Namespace) -> None:
    print(f"| workload | 1 thread | {args.threads} threads | speed-up |\n|---|--:|--:|--:|")
    for name in select(args.names or AGGREGATING):
        one, many = (trial(KEYFOLD, WORKLOADS[name], args, args.scale, count) for count in (1, args.threads))
        finish([one, many], args.runs)
        if len(one.digests | many.digests) != 1:
            raise SystemExit(f"{name}: the output depends on the threads")
        print(
            f"| {name} | {one.seconds:.2f} s | {many.seconds:.2f} s | {one.seconds / many.seconds:.2f}× |", flush=True
        )


def size(args: argparse.Namespace) -> None:
    scales = (args.scale, args.scale * 10)
    print(f"| workload | scale {scales[0]:g} | scale {scales[1]:g} | time |\n|---|--:|--:|--:|")
    for name in select(args.names or LIMITED):
        small, large = (trial(KEYFOLD, WORKLOADS[name], args, scale, args.threads) for scale in scales)
        finish([small, large], args.runs)
        cells = " | ".join(f"{each.seconds:.2f} s, {each.peak_mib} MiB" for each in (small, large))
        print(f"| {name} | {cells} | {large.seconds / small.seconds:.1f}× |", flush=True)


def outputs(args: argparse.Namespace) -> None:
    print("| workload | together | each alone | against the slowest |\n|---|--:|--:|--:|")
    for name in select(args.names or ["all"]):
        if not WORKLOADS[name].outputs:
            continue
        names = [name, *WORKLOADS[name].outputs]
        together, *alone = (trial(KEYFOLD, WORKLOADS[each], args, args.scale, args.threads) for each in names)
        finish([together, *alone], args.runs)
        if together.digests != {" ".join(digest for each in alone for digest in each.digests)}:
            raise SystemExit(f"{name}: an output differs from the same one alone")
        cells = f"{together.seconds:.2f} s | " + ", ".join(f"{each.seconds:.2f} s" for each in alone)
        print(f"| {name} | {cells} | {together.seconds / max(each.seconds for each in alone):.2f}× |", flush=True)


@dataclass
class ToolTrial(Trial):
    """Another command than `run`, on the same job and input."""

    tool: str = field(kw_only=True)
    arguments: list[str] = field(kw_only=True)

    @classmethod
    def like(cls, run: Trial, tool: str, *arguments: str) -> "ToolTrial":
        return cls(
            KEYFOLD, run.workload, run.source, run.table, run.threads, run.binary, tool=tool, arguments=[*arguments]
        )

    def keyfold_command(self, binary: Path, target: Path) -> list[str]:
        program, _, job, *flags = super().keyfold_command(binary, target)
        of_run = ["--quiet", "--no-sync", "--output", str(target)]
        return [program, self.tool, job, *self.arguments, *(flag for flag in flags if flag not in of_run)]

    def run(self) -> None:
        self.time(Path("unused"), exits=(0, 1) if self.tool == "diff" else (0,))


def diff(args: argparse.Namespace) -> None:
    print("| workload | one run | diff, 0.1% dropped | diff, half dropped |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        jobs = shutil.copytree(HERE / "jobs", Path(folder) / "jobs")
        for name in select(args.names or [*AGGREGATING, "total-sort", "secondary-sort"]):
            run, diffs = trial(KEYFOLD, WORKLOADS[name], args, args.scale, args.threads), []
            for share in ("99.9%", "50%"):
                edited = jobs / f"keeps-{share}.yaml"
                edited.write_text(f"{(jobs / f'{run.workload.job}.yaml').read_text()}then: [map: [sample: {share}]]\n")
                diffs.append(ToolTrial.like(run, "diff", str(edited)))
            finish([run, *diffs], args.runs)
            cells = " | ".join(f"{each.seconds / run.seconds:.2f}×" for each in diffs)
            print(f"| {name} | {run.seconds:.2f} s | {cells} |", flush=True)


def trace(args: argparse.Namespace) -> None:
    print("| workload | one run | the first 20 records | the last line |\n|---|--:|--:|--:|")
    for name in select(args.names or [*AGGREGATING, "total-sort", "secondary-sort"]):
        run = trial(KEYFOLD, WORKLOADS[name], args, args.scale, args.threads)
        with open(run.source, "rb") as file:
            last = sum(1 for _ in file)
        traces = [ToolTrial.like(run, "trace", flag) for flag in ("--where=true", f"--line={run.source}:{last}")]
        finish([run, *traces], args.runs)
        cells = " | ".join(f"{each.seconds / run.seconds:.2f}×" for each in traces)
        print(f"| {name} | {run.seconds:.2f} s | {cells} |", flush=True)


@dataclass
class CachedTrial(Trial):
    cache: Path = field(kw_only=True)
    known: list[Path] = field(kw_only=True)
    """The files that an untimed run puts into the empty cache first."""

    def keyfold_command(self, binary: Path, target: Path) -> list[str]:
        shutil.rmtree(self.cache, ignore_errors=True)
        command = [*super().keyfold_command(binary, target), f"--cache={self.cache}"]
        if self.known:
            inputs = (f"--input={file}" for file in self.known)
            subprocess.run([*command[:4], *inputs, command[-1]], check=True, stdout=subprocess.DEVNULL)
        return command


def cache(args: argparse.Namespace) -> None:
    print("| workload | full run | filling the cache | 365 files cached, 1 new |\n|---|--:|--:|--:|")
    logs = input_path("daily-logs", args.data, args.scale, args.seed)
    with tempfile.TemporaryDirectory() as folder:
        for name in select(args.names or list(SUMMARIES)):
            common = (KEYFOLD, WORKLOADS[name], logs, None, args.threads, args.keyfold)
            full = Trial(*common)
            filling = CachedTrial(*common, cache=Path(folder) / "cache", known=[])
            nightly = CachedTrial(*common, cache=filling.cache, known=sorted(Path(logs).iterdir())[:-1])
            finish([full, filling, nightly], args.runs)
            if len(full.digests | filling.digests | nightly.digests) != 1:
                raise SystemExit(f"{name}: the output depends on the cache")
            cells = f"{filling.seconds / full.seconds:.2f}× the time | {full.seconds / nightly.seconds:.1f}× as fast"
            print(f"| {name} | {full.seconds:.2f} s | {cells} |", flush=True)


def start(args: argparse.Namespace) -> None:
    with tempfile.NamedTemporaryFile("w") as source:
        source.writelines(f"line {number} of a job that is over at once\n" for number in range(10))
        source.flush()
        tiny = Trial(KEYFOLD, WORKLOADS["word-count"], source.name, None, args.threads, args.keyfold)
        finish([tiny], START_RUNS)
    print(f"| job | median of {START_RUNS} runs |\n|---|--:|")
    print(f"| word-count on ten lines | {tiny.seconds * 1000:.1f} ms |")


def main() -> None:
    measures = {each.__name__: each for each in (threads, size, outputs, diff, trace, cache, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=measures)
    defaults = f"default: {' '.join(AGGREGATING)} for threads; {' '.join(LIMITED)} for size"
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"workloads or tiers ({defaults})")
    parser.add_argument("--keyfold", type=Path, required=True, help="the release binary")
    add_common_options(parser)
    args = parser.parse_intermixed_args()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
