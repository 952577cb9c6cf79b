"""Why a model drops documents, read from its SQL."""
