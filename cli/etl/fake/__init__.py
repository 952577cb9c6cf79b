"""Generate a seeded, made-up corpus whose faults are known."""
