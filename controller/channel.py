"""The Unix socket: a client sends one line of JSON, and gets a status or an error back."""

import asyncio
import errno
import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pydantic import BaseModel, TypeAdapter, ValidationError

from controller.files import explain
from controller.status import Board, Command, Request, Status
from safety.errors import InputError

TIMEOUT_S = 2.0
MAX_REQUEST_BYTES = 1024
MAX_CLIENTS = 32
MAX_ADDRESS_BYTES = 100
REST_S = 0.01


class Unreachable(InputError):
    """No service answers."""


class Refusal(BaseModel):
    error: str


_REPLY: TypeAdapter[Status | Refusal] = TypeAdapter(Status | Refusal)


def ask(path: Path, command: Command = "status", flow: float | None = None) -> Status:
    """Raises Unreachable, or InputError if the command is refused."""
    request = Request.model_construct(command=command, flow=flow)
    try:
        with socket.socket(socket.AF_UNIX) as link, _address(path) as address:
            link.settimeout(TIMEOUT_S)
            link.connect(address)
            link.sendall(request.model_dump_json(warnings=False).encode() + b"\n")
            with link.makefile("rb") as replies:
                reply = _REPLY.validate_json(replies.readline())
    except PermissionError as error:
        raise Unreachable(f"you may not open {path}: join the service's group, or use sudo") from error
    except (OSError, ValidationError) as error:
        raise Unreachable(f"no service answers at {path}: is it running?") from error
    if isinstance(reply, Refusal):
        raise InputError(reply.error)
    return reply


class Server:
    """Serves a board from a thread of its own, to the process's user and group."""

    def __init__(self, path: Path, board: Board) -> None:
        self._path, self._board = path, board
        self._clients = 0
        self._turn = asyncio.Lock()
        self._stopping = asyncio.Event()
        self._loop = asyncio.new_event_loop()
        try:
            listener = _listen(path)
        except BaseException:
            self._loop.close()
            raise
        self._thread = threading.Thread(target=self._run, args=(listener,), name="socket", daemon=True)
        self._thread.start()

    def close(self) -> None:
        with suppress(OSError):
            self._path.unlink()
        self._loop.call_soon_threadsafe(self._stopping.set)
        self._thread.join(TIMEOUT_S)

    def _run(self, listener: socket.socket) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve(listener))

    async def _serve(self, listener: socket.socket) -> None:
        server = await asyncio.start_unix_server(self._attend, sock=listener, limit=MAX_REQUEST_BYTES)
        await self._stopping.wait()
        server.close()

    async def _attend(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients += 1
        try:
            if self._clients <= MAX_CLIENTS:
                async with asyncio.timeout(TIMEOUT_S):
                    line = await reader.readline()
                    # One at a time and with a rest, so that a busy client cannot hog the interpreter.
                    async with self._turn:
                        writer.write(self._reply(line).model_dump_json().encode() + b"\n")
                        await asyncio.sleep(REST_S)
                    await writer.drain()
        except (OSError, ValueError, asyncio.CancelledError):
            pass  # it left, stalled or sent too much
        finally:
            self._clients -= 1
            writer.transport.abort()

    def _reply(self, line: bytes) -> Status | Refusal:
        try:
            return self._board.answer(Request.model_validate_json(line))
        except ValidationError as error:
            return Refusal(error="; ".join(map(explain, error.errors())))
        except InputError as error:
            return Refusal(error=str(error))


def _listen(path: Path) -> socket.socket:
    path.parent.mkdir(parents=True, exist_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    try:
        with _address(path) as address:
            with socket.socket(socket.AF_UNIX) as probe:
                probe.setblocking(False)
                if path.is_socket() and probe.connect_ex(address) == errno.ECONNREFUSED:
                    path.unlink()  # left by a crash
            listener.bind(address)
        path.chmod(0o660)
        listener.listen()
    except OSError:
        listener.close()
        raise
    return listener


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A socket's address holds about a hundred bytes, so a deep folder is named by a descriptor."""
    if len(bytes(path)) <= MAX_ADDRESS_BYTES:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_PATH)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
