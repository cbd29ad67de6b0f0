"""Times each command and route through each interface, beside a baseline from the same run.

python benchmarks/speed.py DATASET... [--parts PART...] [--models MODEL...] [--keep DIRECTORY]

A DATASET is a data directory or a synthetic data set: shop:SCALE, library:SCALE or newsroom:SCALE. A directory holds
an event log (train.csv, optionally items.csv), MovieLens, papers (papers.jsonl, train.csv) or news in MIND's layout.
With --keep, the data, models and measurements stay in DIRECTORY, so that a later run can repeat single parts.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from stack import start_stack
from timing import batch, latency, loading, startup, synthetic_data, throughput, training
from timing.measurements import BenchmarkCase, MeasurementLog

PARTS = {
    "load": loading.measure_load,
    "fetch": loading.measure_fetch,
    "fit": training.measure_training,
    "requests": latency.measure_latency,
    "batch": batch.measure_batch_scoring,
    "traffic": throughput.measure_throughput,
    "backup": batch.measure_backup,
    "start": startup.measure_startup,
}


def resolve_data_directory(dataset: str, parent_directory: Path) -> Path:
    """Return the directory of `dataset`. A synthetic data set is generated under `parent_directory`."""
    kind, _, scale = dataset.partition(":")
    if kind in synthetic_data.GENERATORS:
        return synthetic_data.ensure_dataset(parent_directory, kind, float(scale))
    return Path(dataset)


def parse_arguments() -> argparse.Namespace:
    """Parse the command line."""
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("datasets", nargs="+", metavar="DATASET")
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=list(PARTS))
    parser.add_argument("--models", nargs="+", default=[], help="default: blend and the task's own models")
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY")
    return parser.parse_args()


def main() -> None:
    """Measure the selected parts on each data set, and print the results."""
    arguments = parse_arguments()
    with nullcontext(arguments.keep) if arguments.keep else TemporaryDirectory() as directory_name:
        work_directory = Path(directory_name).absolute()
        data_directories = [
            resolve_data_directory(name, work_directory / "data") for name in arguments.datasets
        ]
        log = MeasurementLog(work_directory / "measurements.jsonl")
        with start_stack(work_directory / "home") if arguments.parts else nullcontext() as stack:
            for data_directory in data_directories:
                case = BenchmarkCase(stack, data_directory, work_directory, arguments.models)
                for part in arguments.parts:
                    # Startup time does not depend on the data set, so it is measured once.
                    if part == "start" and data_directory != data_directories[-1]:
                        continue
                    for measurement in PARTS[part](case):
                        log.append(case.catalog_name, measurement)
        print(log.format_table([directory.name for directory in data_directories]))


if __name__ == "__main__":
    main()
