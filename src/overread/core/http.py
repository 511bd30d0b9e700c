"""Open HTTP connections that follow the usual proxy variables."""

import ipaddress
import urllib.request
from typing import Any
from urllib.parse import unquote

import urllib3
from urllib3.util import parse_url


def host_of(url: str) -> str:
    # By the parser of the client itself, so that the two cannot disagree.
    return (parse_url(url).host or "").strip("[]")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def connection_pool(url: str, **options: Any) -> urllib3.PoolManager:
    """Return a pool that uses the configured proxy, except for requests to this machine."""
    host, proxy = host_of(url), urllib.request.getproxies().get(parse_url(url).scheme or "")
    if not proxy or is_loopback(host) or urllib.request.proxy_bypass(host):
        return urllib3.PoolManager(**options)
    parts = parse_url(proxy if "://" in proxy else f"http://{proxy}")
    login = urllib3.make_headers(proxy_basic_auth=unquote(parts.auth or "") or None)
    return urllib3.ProxyManager(parts._replace(auth=None).url, proxy_headers=login, **options)
