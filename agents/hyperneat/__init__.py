"""HyperNEAT and ES-HyperNEAT, with weights that may change as a network plays."""
