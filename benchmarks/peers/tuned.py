"""The loop as an expert would write it: the tuned `fit`, in a long-lived process per core, longest runs first."""

import multiprocessing
from functools import partial

from peers.training import train, use_one_core
from peers.workload import Workload, cores, write_scores

if __name__ == "__main__":
    workload = Workload.read()
    runs = sorted(workload.runs(), key=lambda run: -run["epochs"])
    with multiprocessing.get_context("spawn").Pool(min(cores(), len(runs)), use_one_core) as pool:
        scores = pool.map(partial(train, workload, ".", tuned=True), runs, chunksize=1)
    write_scores(zip(runs, scores, strict=True))
