"""Ray Tune on this machine, with the tuned `fit` and an actor per core that is kept between runs."""

import os
from pathlib import Path

from peers.training import train, use_one_core
from peers.workload import Workload, cores, write_scores


def keep_ray_on_this_machine(folder):
    """Loopback only and no usage reports. Ray reads these when it is imported."""
    os.environ.update(RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0", HOME=folder)
    # Even so Ray asks cloud metadata services where it runs, unless it finds this file in the home folder.
    Path(folder, "ray_bootstrap_config.yaml").write_text("{}")


if __name__ == "__main__":
    workload, folder = Workload.read(), str(Path.cwd())
    keep_ray_on_this_machine(folder)
    import ray
    from ray import tune

    def trainable(run):
        use_one_core()
        return {"val_rmse": train(workload, folder, run, tuned=True)}

    ray.init("local", num_cpus=cores(), include_dashboard=False)
    results = tune.Tuner(
        trainable,
        param_space={name: tune.grid_search(values) for name, values in workload.axes().items()},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(storage_path=f"{folder}/ray", verbose=0),
    ).fit()
    write_scores((result.config, result.metrics["val_rmse"]) for result in results)
