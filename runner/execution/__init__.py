"""Where jobs run: in a process per core, on this machine or on the nodes of a Ray cluster."""
