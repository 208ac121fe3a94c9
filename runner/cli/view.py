"""`sweeplab view`: every sweep in a browser."""

import signal
import webbrowser
from pathlib import Path
from typing import Annotated

import typer

from runner.cli.options import Out
from runner.cli.terminal import say


def view(
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="0 takes any free port.")] = 6060,
    browse: Annotated[bool, typer.Option("--open", help="Open the address in a browser.")] = False,
    out: Out = Path(),
) -> None:
    """Serve the reports, Netron and TensorBoard on 127.0.0.1.

    Example: sweeplab view --open
    """
    from runner.view.server import listen

    server = listen(out.absolute(), port)
    address = f"http://127.0.0.1:{server.port}/"
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    say(f"Serving {out / 'experiments'} at {address} (Ctrl-C stops it)")
    if browse:
        webbrowser.open(address)
    server.serve_forever()
