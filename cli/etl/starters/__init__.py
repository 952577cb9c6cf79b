"""Create a project from the standard pipeline or a starter, upgrade one, and eject a package's files."""

STARTERS = ("web", "code", "multilingual", "chat")
