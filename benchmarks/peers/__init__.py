"""What a user would pick instead of sweeplab. Each module runs the sweep in ./workload.json and writes scores.json."""
