"""Time and peak memory of loading a large table: `python benchmarks/loading.py [--rows N] [--format parquet]`."""

import argparse
import multiprocessing
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COLUMNS = 50


def write_table(path: Path, rows: int) -> None:
    """COLUMNS features with five decimals, a gap in one cell of a thousand, and a target."""
    import pyarrow as pa
    import pyarrow.csv
    import pyarrow.parquet

    random = np.random.default_rng(0)
    columns = {
        f"x{i}": pa.array(random.normal(size=rows).round(5), mask=random.random(rows) < 0.001) for i in range(COLUMNS)
    }
    write = pyarrow.csv.write_csv if path.suffix == ".csv" else pyarrow.parquet.write_table
    write(pa.table(columns | {"y": random.normal(size=rows)}), path)


def measure(path: Path, rows: int) -> None:
    from runner.config.data import DataSettings
    from runner.data import load

    array = rows * COLUMNS * 4
    print(f"{rows:,} rows by {COLUMNS} columns: file {path.stat().st_size / 1e6:.0f} MB, float32 {array / 1e6:.0f} MB")
    start = time.perf_counter()

    def report(step: str) -> None:
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"{step:8} {time.perf_counter() - start:5.1f} s   peak {peak / 1e6:4.0f} MB   {peak / array:.1f} arrays")

    report("imports")
    data = load(DataSettings(path=path, target=("y",)))
    report("load")
    assert data.facts.rows == rows
    report("facts")
    data.fold(0)
    report("fold")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"table.{options.format}"
        # In a process of its own, so that writing does not count towards the peak.
        writer = multiprocessing.get_context("spawn").Process(target=write_table, args=(path, options.rows))
        writer.start()
        writer.join()
        measure(path, options.rows)


if __name__ == "__main__":
    main()
