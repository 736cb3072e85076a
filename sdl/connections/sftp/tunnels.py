"""A connection through a proxy.

An SSH server speaks first, so not a byte may be read beyond the proxy's answer, as HTTP clients do.
"""

import socket
from ipaddress import ip_address

from sdl.errors import SdlError, TransientError

_LONGEST_HEAD = 65_536
_SOCKS_ADDRESS_SIZES = {1: 4, 4: 16}
_SOCKS_NOT_ALLOWED = 2


def _receive(proxy: socket.socket, size: int) -> bytes:
    received = b""
    while len(received) < size:
        if not (piece := proxy.recv(size - len(received))):
            raise ConnectionError("it closed the connection")
        received += piece
    return received


def through_http(proxy: socket.socket, address: str) -> None:
    proxy.sendall(f"CONNECT {address} HTTP/1.1\r\nHost: {address}\r\n\r\n".encode())
    head = bytearray(_receive(proxy, 5))
    if head != b"HTTP/":
        raise SdlError("the proxy does not speak HTTP", hint="check its port and proxyType")
    while not head.endswith((b"\r\n\r\n", b"\n\n")) and len(head) < _LONGEST_HEAD:
        head += _receive(proxy, 1)
    status = head.splitlines()[0].decode(errors="replace").partition(" ")[2]
    if status.startswith("5"):
        raise TransientError(f"the proxy cannot reach {address}: {status}")
    if not status.startswith("2"):
        raise SdlError(f"the proxy refuses to connect to {address}: {status}")


def through_socks(proxy: socket.socket, host: str, port: int) -> None:
    proxy.sendall(b"\5\1\0")
    if _receive(proxy, 2) != b"\5\0":
        raise SdlError("the proxy wants a login, or does not speak SOCKS 5", hint="check its proxyType")
    try:
        packed = ip_address(host).packed
        target = (b"\1" if len(packed) == 4 else b"\4") + packed
    except ValueError:
        name = host.encode("idna")
        target = bytes([3, len(name)]) + name
    proxy.sendall(b"\5\1\0" + target + port.to_bytes(2))
    _, status, _, kind = _receive(proxy, 4)
    if status == _SOCKS_NOT_ALLOWED:
        raise SdlError(f"the proxy refuses to connect to {host}:{port}")
    if status:
        raise TransientError(f"the proxy cannot reach {host}:{port}: SOCKS error {status}")
    _receive(proxy, (_SOCKS_ADDRESS_SIZES.get(kind) or _receive(proxy, 1)[0]) + 2)
