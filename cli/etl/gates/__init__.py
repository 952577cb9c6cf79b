"""Expectations, data tests and unit tests."""
