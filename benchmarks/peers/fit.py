"""A plain loop over `model.fit`."""

from peers.training import train
from peers.workload import Workload, write_scores

if __name__ == "__main__":
    workload = Workload.read()
    write_scores((run, train(workload, ".", run, tuned=False)) for run in workload.runs())
