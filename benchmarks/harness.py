"""What the benchmarks share: inputs, timing a whole command, and the table of results."""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

# The tests' servers and helpers serve here too.
sys.path.append(str(Path(__file__).parents[1] / "tests"))

COMMAND = [sys.executable, "-m", "crowdgauge"]


@dataclass(frozen=True)
class Figure:
    name: str
    value: float
    unit: str = ""
    at_least: float | None = None
    at_most: float | None = None

    @property
    def is_missed(self) -> bool:
        too_low = self.at_least is not None and self.value < self.at_least
        return too_low or (self.at_most is not None and self.value > self.at_most)

    def __str__(self) -> str:
        limits = {"≥": self.at_least, "≤": self.at_most}
        target = " ".join(
            f"{sign} {limit:g}" for sign, limit in limits.items() if limit is not None
        )
        verdict = " MISSED" if self.is_missed else ""
        return f"| {self.name} | {self.value:.4g} {self.unit} | {target}{verdict} |"


@dataclass(frozen=True)
class Bench:
    data: Path
    scratch: Path
    models: list[str]

    def part(self, letter: str) -> Path:
        return self.data / f"ShanghaiTech/part_{letter}_final"

    def photos(self, letter: str = "B") -> list[Path]:
        return sorted((self.part(letter) / "test_data/images").glob("*.jpg"))

    def folder_of(self, name: str, photos: list[Path], count: int) -> Path:
        folder = self.scratch / name
        folder.mkdir()
        for number in range(count):
            (folder / f"{number}.jpg").symlink_to(photos[number % len(photos)])
        return folder


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float
    output: str


def timed(*arguments: object, status: int = 0, **options) -> Run:
    """Run the whole command, from process start to exit."""
    started, sizes = time.perf_counter(), [0]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with psutil.Popen([*COMMAND, *map(str, arguments)], **pipes, **options) as process:
        threading.Thread(target=_note_sizes, args=(process, sizes), daemon=True).start()
        output, errors = process.communicate()
    if process.returncode != status:
        sys.exit(errors)
    return Run(time.perf_counter() - started, max(sizes) / 1e6, output)


def _note_sizes(process: psutil.Popen, sizes: list[int]) -> None:
    try:
        while True:
            sizes.append(process.memory_info().rss)
            time.sleep(0.02)
    except psutil.Error:
        return


Section = Callable[[Bench], Iterator[Figure]]


def main(description: str, sections: list[Section], on_request: Sequence[Section] = ()) -> None:
    by_name = {section.__name__: section for section in (*sections, *on_request)}
    usual = [section.__name__ for section in sections]
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("sections", nargs="*", help=f"by default: {', '.join(usual)}")
    parser.add_argument("--data", type=Path, default=os.environ.get("CROWDGAUGE_DATA"))
    parser.add_argument("--models", nargs="+", default=["fast", "accurate"])
    arguments = parser.parse_args()
    if arguments.data is None or not set(arguments.sections) <= set(by_name):
        parser.error(f"needs --data or CROWDGAUGE_DATA, and sections from {', '.join(by_name)}")
    print("| measure | result | target |\n|---|---|---|")
    misses = 0
    for name in arguments.sections or usual:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["XDG_CONFIG_HOME"] = scratch  # or `serve` would watch your own cameras
            bench = Bench(arguments.data.resolve(), Path(scratch), arguments.models)
            for figure in by_name[name](bench):
                print(figure, flush=True)
                misses += figure.is_missed
    sys.exit(1 if misses else 0)
