"""A read-only NNTP client (RFC 3977), with STARTTLS (RFC 4642) and login (RFC 4643)."""

import logging
import socket
import ssl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from harvesters.usenet.settings import UsenetSettings
from slicecore.errors import SourceError, Unavailable

log = logging.getLogger("threadslice")
_LONGEST_LINE = 1 << 20
_PIPELINED = 20  # Few enough that the commands always fit the socket's buffer.
_WITH_BLOCK = (101, 215, 220, 221, 224)
_CLOSING = 400
SERVER_FAULT = 403  # One command failed, and the connection goes on.
_WHERE_TO_GET_ONE = "Your provider gives them, and eternal-september.org has free accounts."


class ProtocolError(ConnectionError):
    """This connection cannot go on, but a new one may work."""


class NntpResponse(NamedTuple):
    """A status line and its data. `block` is None if it was too large, or was dropped."""

    code: int
    text: str
    block: bytes | None = b""
    is_dropped: bool = False

    def __str__(self) -> str:
        return f"{self.code} {self.text}"


class Connection:
    def __init__(self, settings: UsenetSettings) -> None:
        self.bytes = 0
        self.is_open = True
        self._settings = settings
        self._most_bytes = settings.max_reply_bytes
        self._overview = "OVER"
        self._socket = socket.create_connection(settings.address, settings.timeout)
        self._file = self._socket.makefile("rb")

    def begin(self) -> None:
        """Read the greeting, start TLS and log in. None of these commands may be pipelined."""
        if self._settings.starts_with_tls:
            self._secure()
        greeting = self._status()
        if greeting.code not in (200, 201):
            raise SourceError(f"{self._settings.host} turns this machine away: {greeting}")
        offers = self._capabilities()
        if b"READER" not in offers:
            self._exchange("MODE READER")
            offers = self._capabilities()
        self._start_tls(offers)
        if self._settings.username and self._settings.password:
            self._log_in(self._settings.username.get_secret_value())
            if b"READER" not in offers:  # Some servers refuse it before a login.
                self._exchange("MODE READER")

    def ask(self, command: str) -> NntpResponse:
        return self.ask_all([command])[0]

    def ask_all(self, commands: list[str], room: int = 32 << 20) -> list[NntpResponse]:
        """Pipeline commands. Once the blocks kept pass `room` bytes, drop the later ones."""
        responses = []
        for at in range(0, len(commands), _PIPELINED):
            sent = commands[at : at + _PIPELINED]
            self._send(*sent)
            for _ in sent:
                response = self._check_login(self._response())
                if room < 0 and response.block:
                    response = response._replace(block=None, is_dropped=True)
                room -= len(response.block or b"")
                responses.append(response)
        return responses

    def lines(self, command: str) -> tuple[NntpResponse, Iterator[bytes]]:
        """Send a command and stream its block. Read that to its end, or close the connection."""
        self._send(command)
        response = self._check_login(self._status())
        return response, self._block() if response.code in _WITH_BLOCK else iter(())

    def overview(self, first: int, last: int) -> tuple[NntpResponse, Iterator[bytes]]:
        response, rows = self.lines(f"{self._overview} {first}-{last}")
        if response.code == 500 and self._overview == "OVER":
            self._overview = "XOVER"
            return self.overview(first, last)
        return response, rows

    def close(self) -> None:
        self.is_open = False
        with suppress(OSError):
            self._send("QUIT")
        self._file.close()
        self._socket.close()

    def _start_tls(self, offers: list[bytes]) -> None:
        settings = self._settings
        if settings.starts_with_tls or settings.tls == "off":
            return
        is_needed = settings.tls != "auto" or settings.password is not None
        if (is_needed or b"STARTTLS" in offers) and self._exchange("STARTTLS").code == 382:
            self._secure()
        elif is_needed:
            raise SourceError(
                f"{settings.host} offers no TLS on this port. Use its TLS port, usually 563, or "
                "set `tls: off` to send everything, a password too, in the clear."
            )

    def _secure(self) -> None:
        self._file.close()  # This discards any data that was injected before the handshake.
        context = ssl.create_default_context(cafile=self._settings.ca_file)
        self._socket = context.wrap_socket(self._socket, server_hostname=self._settings.address[0])
        self._file = self._socket.makefile("rb")

    def _log_in(self, username: str) -> None:
        response = self._exchange(f"AUTHINFO USER {username}")
        if response.code == 381 and (password := self._settings.password):
            response = self._exchange(f"AUTHINFO PASS {password.get_secret_value()}")
        if response.code != 281:  # Its text is left out, since it can repeat the login.
            raise SourceError(
                f"{self._settings.host} refuses the login (code {response.code}): check the "
                f"settings `username` and `password`. {_WHERE_TO_GET_ONE}"
            )

    def _capabilities(self) -> list[bytes]:
        return (self._exchange("CAPABILITIES").block or b"").upper().split()

    def _exchange(self, command: str) -> NntpResponse:
        self._send(command)
        return self._response()

    def _check_login(self, response: NntpResponse) -> NntpResponse:
        if response.code == 480 and not self._settings.password:
            raise SourceError(
                f"{self._settings.host} wants a login: set `username` and `password`, or for a "
                f"target NNTPSERVER, NNTP_USER and NNTP_PASSWORD. {_WHERE_TO_GET_ONE}"
            )
        return response

    def _send(self, *commands: str) -> None:
        for command in commands:
            shown = "AUTHINFO" if command.startswith("AUTHINFO") else command
            log.debug("NNTP %s: %r", self._settings.host, shown)
        self._socket.sendall("".join(f"{each}\r\n" for each in commands).encode())

    def _response(self) -> NntpResponse:
        response = self._status()
        if response.code not in _WITH_BLOCK:
            return response
        block = bytearray()
        size = 0
        for line in self._block():
            size += len(line)
            if size <= self._most_bytes:
                block += line
            elif size > 10 * self._most_bytes:
                raise ProtocolError("an article has no end, or is far over max_reply_mb")
        return response._replace(block=bytes(block) if size <= self._most_bytes else None)

    def _status(self) -> NntpResponse:
        line = self._line().decode(errors="replace").strip()
        if not (line[:3].isascii() and line[:3].isdecimal()):
            raise ProtocolError(f"the reply is not NNTP: {line[:60]!r}")
        if int(line[:3]) == _CLOSING:
            raise ProtocolError(f"the server says {line[:200]!r}")
        return NntpResponse(int(line[:3]), line[4:500])

    def _block(self) -> Iterator[bytes]:
        while (line := self._line()) not in (b".\r\n", b".\n"):
            yield line.removeprefix(b".")

    def _line(self) -> bytes:
        line = self._file.readline(max(_LONGEST_LINE, self._most_bytes))
        self.bytes += len(line)
        if not line.endswith(b"\n"):
            raise ProtocolError("the connection closed, or a line is over max_reply_mb")
        return line


class ConnectionPool:
    """Keeps connections open between tasks, so that a login is not repeated."""

    def __init__(self, settings: UsenetSettings) -> None:
        self._settings = settings
        self._idle: list[Connection] = []

    @contextmanager
    def connection(self, url: str) -> Iterator[Connection]:
        try:
            with self._borrow() as connection:
                yield connection
        except ssl.SSLCertVerificationError as error:
            raise SourceError(
                f"The certificate of {self._settings.host} is not trusted: {error.verify_message}. "
                "If it comes from your own authority, name that one's file in `ca_file`."
            ) from None
        except OSError as error:
            self.close()
            raise Unavailable(url, f"{error}. Check `server`, its port and `tls`") from None

    def close(self) -> None:
        while connection := self._take():
            connection.close()

    def _take(self) -> Connection | None:
        try:
            return self._idle.pop()
        except IndexError:
            return None

    @contextmanager
    def _borrow(self) -> Iterator[Connection]:
        idle = self._take()
        connection = idle or Connection(self._settings)
        is_reusable = False
        try:
            if not idle:
                connection.begin()
            yield connection
            is_reusable = connection.is_open
        finally:
            if is_reusable:
                self._idle.append(connection)
            else:
                connection.close()
