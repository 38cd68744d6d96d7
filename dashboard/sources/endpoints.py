"""Where a live source is, and which credentials may go there."""

import os
from dataclasses import dataclass, field
from ipaddress import ip_address

import httpx

from core.errors import InputError


@dataclass(frozen=True)
class Service:
    name: str
    address_variable: str
    usual_address: str
    token_header: str
    token_prefix: str = ""

    def variable(self, suffix: str) -> str:
        return f"{self.name.upper()}_{suffix}"

    def setting(self, suffix: str) -> str:
        return os.environ.get(self.variable(suffix), "").strip()


NOMAD = Service("Nomad", "NOMAD_ADDR", "http://127.0.0.1:4646", "X-Nomad-Token")
PROMETHEUS = Service(
    "Prometheus", "PROMETHEUS_URL", "http://127.0.0.1:9090", "Authorization", "Bearer "
)


@dataclass(frozen=True)
class Endpoint:
    service: Service
    address: str
    """Without any user name or password, so it is safe to show."""
    from_environment: bool = False
    token: str = field(default="", repr=False)
    login: tuple[str, str] | None = field(default=None, repr=False)

    def setting(self, suffix: str) -> str:
        """A setting from the environment. Those belong to the environment's address alone."""
        return self.service.setting(suffix) if self.from_environment else ""

    @property
    def is_local(self) -> bool:
        return is_loopback(httpx.URL(self.address).host)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def configured_address(service: Service) -> str | None:
    """The address that the environment gives, safe to show."""
    url = _configured(service)
    return _shown(url) if url else None


def endpoint(
    service: Service, address: str | None = None, token: str = "", configured_only: bool = False
) -> Endpoint:
    """Join an address, by default the environment's, with the credentials that are meant for it."""
    configured = _configured(service)
    url = _parse(address, "the address") if address else configured
    is_configured = bool(url and configured and _shown(url) == _shown(configured))
    if configured_only and not is_configured:
        raise InputError(
            f"This dashboard is shared, so it reaches only the {service.name} that its operator "
            f"named in {service.address_variable}."
        )
    url = url or httpx.URL(service.usual_address)
    with_login = configured if configured and is_configured and not url.userinfo else url
    token = token.strip() or (service.setting("TOKEN") if is_configured else "")
    if not (token.isascii() and token.isprintable()):
        raise InputError("The token holds characters that a token cannot have. Copy it again.")
    login = (with_login.username, with_login.password) if with_login.userinfo else None
    return Endpoint(service, _shown(url), is_configured, token, login)


def _configured(service: Service) -> httpx.URL | None:
    address = os.environ.get(service.address_variable, "").strip()
    return _parse(address, service.address_variable) if address else None


def _parse(address: str, what: str) -> httpx.URL:
    refusal = InputError(f"{what} must be an http or https URL, such as https://example.com:4646")
    address = address.strip()
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        raise refusal from None
    if not usable or "%" in url.host:
        raise refusal
    return url


def _shown(url: httpx.URL) -> str:
    bare = f"{url.scheme}://{url.netloc.decode()}{url.raw_path.decode().partition('?')[0]}"
    # People paste the address of the web interface, or of the API.
    for ending in ("/", "/graph", "/query", "/ui/jobs", "/ui", "/api/v1", "/v1"):
        bare = bare.removesuffix(ending) if bare.removesuffix(ending).count("/") > 1 else bare
    return bare
