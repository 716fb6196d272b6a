"""How a solver or the simulator is run: the request, the protocol and the threads."""
