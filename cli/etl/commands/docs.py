"""The `etl docs` command."""

import click

from etl.commands.support import flags


@click.group()
@flags.project_flags
def docs() -> None:
    """Write and serve the project's site: the graph, SQL, column lineage and Data Docs."""


@docs.command()
@flags.project_flags
def generate() -> None:
    """Write the site as one file, docs.html under the target path. Nothing is built."""
    from etl.site import page

    console = flags.console()
    path = page.generate(flags.options(), console)
    console.log("info", f"Wrote {path}. Open it, or run `etl docs serve`.", "DocsWritten", path=str(path))


@docs.command()
@flags.serving_flags(8080, "site")
@flags.project_flags
def serve(port: int, browser: bool) -> None:
    """Serve the site on 127.0.0.1, until Ctrl-C."""
    from etl.site import server

    try:
        server.serve(flags.options(), flags.console(), port, browser)
    except KeyboardInterrupt:
        click.get_current_context().exit(130)  # without the advice that suits a build
