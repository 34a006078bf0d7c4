"""Who may reach a served study, and under which names."""

import hmac
import ipaddress
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

from preflearn.errors import PreferenceDataError
from preflearn.study.settings import Settings
from preflearn.support.text import quoted


@dataclass(frozen=True)
class Access:
    """The rules for a server that listens on `host`, and may also be reached at `public_url`."""

    host: str = "127.0.0.1"
    public_url: str | None = None

    def __post_init__(self) -> None:
        if self.public_url is not None and _origin(self.public_url) is None:
            raise PreferenceDataError(
                f"The public address {quoted(self.public_url)} must be like https://example.org "
                "or https://example.org/study, with no query."
            )

    @property
    def needs_tokens(self) -> bool:
        """Whether other machines can reach the server."""
        return self.public_url is not None or not _is_loopback(self.host)

    def knows_host(self, header: str) -> bool:
        """Whether a Host header names this server.

        A page elsewhere can point its own name at this machine, and would then count as the same
        site. It cannot do that with a bare address, so those are safe.
        """
        origin = _origin(f"http://{header}")
        if origin is None:
            return False
        _, name, _ = origin
        if _is_loopback(name) or (self.public_url and name == urlsplit(self.public_url).hostname):
            return True
        if _is_loopback(self.host):
            return False
        machine = socket.gethostname().lower()
        ours = (self.host.lower(), machine, f"{machine}.local")
        return _address(name) is not None or name in ours

    def knows_origin(self, header: str, host_header: str) -> bool:
        """Whether an Origin header is that of this server's own page."""
        origin = _origin(header)
        ours = (f"http://{host_header}", self.public_url or "")
        return origin is not None and origin in map(_origin, ours)

    def address(self, port: int) -> str:
        """The address to give to people, ending in a slash."""
        if self.public_url is not None:
            return self.public_url.rstrip("/") + "/"
        bound = _address(self.host)
        name = socket.gethostname() if bound is not None and bound.is_unspecified else self.host
        return f"http://[{name}]:{port}/" if ":" in name else f"http://{name}:{port}/"

    def guards_results(self, settings: Settings) -> bool:
        """The results name the items, so a blind study guards them on this machine too."""
        return self.needs_tokens or not settings.show_names

    def judges_path(self, settings: Settings) -> str:
        return f"?token={settings.judge_token}" if self.needs_tokens else ""

    def results_path(self, settings: Settings) -> str:
        return (
            f"results?token={settings.owner_token}" if self.guards_results(settings) else "results"
        )


def is_token(given: str, token: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), token.encode())


def _origin(url: str) -> tuple[str, str, int] | None:
    try:
        parts = urlsplit(url)
        port = parts.port or {"http": 80, "https": 443}[parts.scheme]
    except (KeyError, ValueError):
        return None
    odd = parts.query or parts.fragment or "@" in parts.netloc
    if odd or not parts.hostname or parts.scheme not in ("http", "https"):
        return None
    return parts.scheme, parts.hostname, port


def _address(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def _is_loopback(name: str) -> bool:
    address = _address(name)
    return name.lower() == "localhost" if address is None else address.is_loopback
