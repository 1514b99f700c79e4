"""The command line: arguments, printing and exit status.

Exit status: 0 every check passed, 1 one failed or was inconclusive, 2 bad input.
"""

import atexit
import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from cvxreg import __version__
from cvxreg.cli import algebra, compare, demo, fit, predict, run
from cvxreg.cli.flags import with_flags
from cvxreg.cli.terminal import guarded
from cvxreg.text import SPELLED_OUT


def _version(asked: bool) -> None:
    if asked:
        print(f"cvxreg {__version__}")
        raise typer.Exit


def application(command: str = "") -> typer.Typer:
    """Only `command` gets its generated flags, because a model's flags mean importing the model."""
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None
    )

    @app.callback()
    def cvxreg(
        version: Annotated[
            bool, typer.Option("--version", help="Show the version.", callback=_version)
        ] = False,
    ) -> None:
        """Regression whose answers come with proof.

        Exit status: 0 every check passed, 1 one failed or was inconclusive, 2 bad input.
        """

    for function in (
        demo.demo,
        fit.fit,
        predict.predict,
        compare.compare,
        algebra.derive,
        algebra.verify,
        run.run,
    ):
        app.command()(guarded(with_flags(function, generate=function.__name__ == command)))
    return app


def main(arguments: Sequence[str] | None = None) -> None:
    if arguments is None:
        # The process is ours. Sweeping the libraries' objects, as they load and at exit, is a quarter of a
        # small fit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    for stream in (sys.stdout, sys.stderr):  # a terminal that cannot show α must not end the run
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors=SPELLED_OUT)
    application(arguments[0] if arguments else "")(arguments, prog_name="cvxreg")
