"""Pass connections from an inherited listening socket to Nomad's port, on loopback.

It runs inside the agent's network namespace, so clients get in while the agent cannot get out.
"""

import socket
import sys
import threading
from contextlib import suppress

NOMAD = ("127.0.0.1", 4646)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)


def _join(client):
    with client, suppress(OSError), socket.create_connection(NOMAD) as agent:
        replies = threading.Thread(target=_copy, args=(agent, client))
        replies.start()
        _copy(client, agent)
        replies.join()


if __name__ == "__main__":
    listener = socket.socket(fileno=int(sys.argv[1]))
    while True:
        threading.Thread(target=_join, args=(listener.accept()[0],), daemon=True).start()
