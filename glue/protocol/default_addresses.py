"""Where servers listen unless told otherwise: beside classic RL-Glue's port 4096."""

ENV_ADDRESS = "tcp://127.0.0.1:4097"
AGENT_ADDRESS = "tcp://127.0.0.1:4098"
