"""`sweeplab view`: an index of sweeps, their reports, Netron and TensorBoard, at one local address."""
