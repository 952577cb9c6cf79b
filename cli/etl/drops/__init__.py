"""Work out from a model's SQL why it drops documents."""
