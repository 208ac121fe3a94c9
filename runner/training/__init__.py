"""Training inside a worker: two engines, and what watches, logs and snapshots them."""
