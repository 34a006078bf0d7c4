"""Serving a study: Flask behind waitress, with a thread that keeps the model up to date."""

import errno
import logging
import socket
from collections.abc import Callable

from waitress.server import create_server

from preflearn.errors import PreferenceDataError
from preflearn.study.access import Access
from preflearn.study.study import Study, file_of
from preflearn.study.web import LARGEST_REQUEST, create_app
from preflearn.support.text import quoted


def serve(
    study: Study, access: Access, port: int, announce: Callable[..., None], *, new_links: bool
) -> None:
    """Serve until interrupted. Once the port is open, `announce` gets the two links."""
    file = file_of(study)
    with _listen(access.host, port) as listener:
        # Writing in any case refuses now, and not at the first answer, a file that can take none.
        with file.store.writing() as db:
            if new_links:
                file.settings = file.settings.with_new_tokens()
            file.settings.write(db)
        server = create_server(
            create_app(study, access),
            sockets=[listener],
            threads=8,
            # This counts the server's own sockets too, so stays under the 512 of Windows' select.
            connection_limit=500,
            # What a slow browser has yet to take waits on the disk, and holds no memory or thread.
            outbuf_overflow=2**17,
            outbuf_high_watermark=2**40,
            channel_timeout=30,
            max_request_body_size=LARGEST_REQUEST,
            max_request_header_size=32768,
            asyncore_use_poll=True,
            ident=None,
        )
        # A short queue is usual when several judges answer at once.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        address = access.address(listener.getsockname()[1])
        judges = address + access.judges_path(file.settings)
        results = address + access.results_path(file.settings)
        with file.refitter.in_background():
            announce(judges, results)
            server.run()


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        if not host.strip():
            raise OSError("it is blank")
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) in (errno.EADDRINUSE, errno.EACCES):
            problem = f"Port {port} is in use, or reserved. Choose another with --port."
        else:
            problem = (
                f"Cannot listen on {quoted(host)}: {getattr(error, 'strerror', None) or error}. "
                "Give --host an address of this machine, or 0.0.0.0 for all of them."
            )
        raise PreferenceDataError(problem) from None
