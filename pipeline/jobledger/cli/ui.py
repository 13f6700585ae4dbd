import http.client
import secrets
import signal
import socket
import time
from contextlib import suppress

import click

from jobledger.console.options import with_site
from jobledger.console.output import say, warn
from jobledger.errors import JobledgerError, cause_of
from jobledger.site import Site
from jobledger.store.manifest import load_manifest

HOST = "127.0.0.1"
DEFAULT_PORT = 3000
_STOPPING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@click.command("ui")
@click.option(
    "--port", type=click.IntRange(0, 65535), help=f"On {HOST}.  [default: {DEFAULT_PORT}, else a free one]"
)
@click.option("--read-only", is_flag=True, help="Let the UI start nothing. The schedule still runs.")
@with_site
def command(port: int | None, read_only: bool, site: Site) -> None:
    """Start Dagster's UI, and its daemon, which runs the schedule and backfills. Ctrl-C stops both."""
    from jobledger.defs.servers import log_path, running_servers

    # Wrong settings and a newer format are refused here, where somebody sees it.
    warehouse, _ = site.warehouse, (site.settings, load_manifest(site.warehouse))
    if warning := site.settings_warning():
        warn(warning)
    elif site.settings_file and not site.config:
        click.echo(f"Settings: {site.settings_file}, which built this warehouse", err=True)
    token, stops = secrets.token_urlsafe(24), list[int]()
    for number in _STOPPING_SIGNALS:
        # nohup has asked for the hang-up to be ignored.
        if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda number, frame: stops.append(number))
    with (
        _listen(port) as listener,
        running_servers(warehouse, site.config, listener, token, read_only=read_only) as servers,
    ):
        port, is_announced = listener.getsockname()[1], False
        click.echo(f"Starting; the servers write to {log_path(warehouse)}", err=True)
        if not servers.is_first:
            warn("Another `jobledger ui` runs the daemon and the schedule. This one only serves pages.")
        while not stops:
            if any(server.poll() is not None for server in servers.processes):
                last_line = log_path(warehouse).read_text(errors="replace").strip().rpartition("\n")[2]
                raise JobledgerError(f"A Dagster server has ended; see {log_path(warehouse)}: {last_line}")
            if not is_announced and (is_announced := _answers(port)):
                say(f"http://{HOST}:{port}/?token={token}")
                click.echo(
                    f"From your own machine: ssh -L {port}:{HOST}:{port} {socket.gethostname()}", err=True
                )
            time.sleep(0.2)
        click.echo("Stopping", err=True)


def _listen(port: int | None) -> socket.socket:
    try:
        return socket.create_server((HOST, DEFAULT_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((HOST, 0))
        raise JobledgerError(f"Cannot listen on {HOST}:{port}: {cause_of(error)}") from None


def _answers(port: int) -> bool:
    connection = http.client.HTTPConnection(HOST, port, timeout=1)
    with suppress(OSError, http.client.HTTPException):
        connection.request("GET", "/")
        return connection.getresponse().status == 403
    return False
