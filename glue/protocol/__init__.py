"""msgpack over ZeroMQ, as `docs/protocol.md` defines it."""
