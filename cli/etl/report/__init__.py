"""One page about a build. Each section is aggregated in the engine, so its size is bounded."""
