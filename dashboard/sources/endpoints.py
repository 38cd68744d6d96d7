"""Where a live source is, and which credentials may go there."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

import httpx

from core.base.wording import listed
from core.errors import InputError

UNIX_SOCKET = "unix://"
TENANT_HEADER = "X-Scope-OrgID"

Login = tuple[str, str]
Parameters = tuple[tuple[str, str], ...]

# People paste the address of the web interface, or of the API.
_INTERFACE_PATH = re.compile(r"/(graph|query|ui|ui/jobs)$")
_API_PATH = re.compile(r"(/api)?/v1(/query_range)?$")


@dataclass(frozen=True)
class Service:
    name: str
    address_variable: str
    usual_address: str
    token_header: str
    token_prefix: str
    interface_parameters: str
    """A pattern for the parameters in which its web interface keeps what is on screen."""

    def variable(self, suffix: str) -> str:
        return f"{self.name.upper()}_{suffix}"

    def setting(self, suffix: str) -> str:
        return os.environ.get(self.variable(suffix), "").strip()


NOMAD = Service("Nomad", "NOMAD_ADDR", "http://127.0.0.1:4646", "X-Nomad-Token", "", "(?!region$)")
PROMETHEUS = Service(
    "Prometheus", "PROMETHEUS_URL", "http://127.0.0.1:9090", "Authorization", "Bearer ", r"g\d+\."
)


@dataclass(frozen=True)
class Endpoint:
    service: Service
    address: str
    """Without any user name, password or parameter, so it is safe to show."""
    from_environment: bool = False
    token: str = field(default="", repr=False)
    login: Login | None = field(default=None, repr=False)
    parameters: Parameters = field(default=(), repr=False)
    """They go with every request."""
    tenant: str = ""

    def setting(self, suffix: str) -> str:
        """A setting from the environment. Those belong to the environment's address alone."""
        return self.service.setting(suffix) if self.from_environment else ""

    @property
    def described(self) -> str:
        """The address, with what else decides which data comes back. A value may be a key."""
        named = {"region": dict(self.parameters).get("region"), "tenant": self.tenant}
        parts = [f"{name} {value}" for name, value in named.items() if value]
        if others := [name for name in dict(self.parameters) if name != "region"]:
            parts.append(f"with {listed(others)}")
        return ", ".join([self.address, *parts])

    @property
    def socket(self) -> str | None:
        is_socket = self.address.startswith(UNIX_SOCKET)
        return self.address.removeprefix(UNIX_SOCKET) if is_socket else None

    @property
    def is_local(self) -> bool:
        return self.socket is not None or is_loopback(httpx.URL(self.address).host)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def configured_address(service: Service) -> str | None:
    """The address that the environment gives, safe to show."""
    configured = _configured(service)
    return configured.address if configured else None


def endpoint(
    service: Service,
    address: str | None = None,
    token: str = "",
    tenant: str = "",
    configured_only: bool = False,
) -> Endpoint:
    """Join an address, by default the environment's, with the credentials that are meant for it."""
    configured = None
    if address:
        target = _parse(service, address, "the address")
        with suppress(InputError):
            configured = _configured(service)
    else:
        configured = _configured(service)
        target = configured or Endpoint(service, service.usual_address)
    # Parameters and a tenant choose among a server's data, so they are the operator's to set too.
    if configured_only and (address or tenant or not configured):
        raise InputError(
            f"This dashboard is shared, so it reaches only the {service.name} that its operator "
            f"named in {service.address_variable}."
        )
    token, tenant, login = token.strip(), tenant.strip(), target.login if address else None
    is_configured = configured is not None and target.address == configured.address
    if configured and is_configured:
        # A login would overwrite a typed bearer token, since they share a header.
        if not (token and service.token_header == "Authorization"):
            login = login or configured.login or _login(service.setting("HTTP_AUTH"))
        token, tenant = token or service.setting("TOKEN"), tenant or service.setting("TENANT")
    for name, text in (("token", token), ("tenant", tenant)):
        if not (text.isascii() and text.isprintable()):
            raise InputError(f"The {name} holds characters that cannot be sent. Copy it again.")
    parameters = target.parameters
    # A region is no secret. As for Nomad's own command, it applies to any address.
    if (region := service.setting("REGION")) and "region" not in dict(parameters):
        parameters += (("region", region),)
    return Endpoint(service, target.address, is_configured, token, login, parameters, tenant)


def _login(text: str) -> Login | None:
    user, _, password = text.partition(":")
    return (user, password) if text else None


def _configured(service: Service) -> Endpoint | None:
    address = os.environ.get(service.address_variable, "").strip()
    return _parse(service, address, service.address_variable) if address else None


def _parse(service: Service, address: str, what: str) -> Endpoint:
    address = address.strip()
    if address.startswith(UNIX_SOCKET) and address != UNIX_SOCKET and address.isprintable():
        return Endpoint(service, address)
    refusal = InputError(
        f"{what} must be an http or https URL, such as {service.usual_address}, or unix:// and a "
        "socket's path"
    )
    try:
        url = httpx.URL(address if "://" in address else f"http://{address}")
        usable = url.scheme in ("http", "https") and url.host and 0 <= (url.port or 0) < 2**16
    except (httpx.InvalidURL, ValueError):
        raise refusal from None
    if not usable or "%" in url.host:
        raise refusal
    path = url.raw_path.decode().partition("?")[0].removesuffix("/")
    is_interface = _INTERFACE_PATH.search(path)
    parameters = tuple(
        (name, value)
        for name, value in url.params.multi_items()
        if not (is_interface and re.match(service.interface_parameters, name))
    )
    path = _API_PATH.sub("", _INTERFACE_PATH.sub("", path))
    shown = f"{url.scheme}://{url.netloc.decode()}{path}"
    login = (url.username, url.password) if url.userinfo else None
    return Endpoint(service, shown, login=login, parameters=parameters)
