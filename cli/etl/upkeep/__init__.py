"""Look after a store from month to month: pins, rollback, take-downs and purges."""
