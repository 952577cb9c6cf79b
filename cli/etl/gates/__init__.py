"""Run the checks that gate a build: expectations, data tests and unit tests."""
