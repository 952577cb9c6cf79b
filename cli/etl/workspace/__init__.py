"""Open a project for a command. `workspace.py` joins the project's state, its engines and the binder."""
