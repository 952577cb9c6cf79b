"""A seeded, made-up corpus whose faults are known."""
