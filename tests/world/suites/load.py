"""Stores values in a server on loopback and reads them back: load.py http|memcached PORT."""

import gzip
import http.client
import random
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

HOST, PORT = "127.0.0.1", int(sys.argv[2])
CLIENTS, CONNECTIONS, VALUES = 8, 25, 10
PATIENCE = 30


def through_http(values: dict[str, bytes]) -> list[bytes]:
    connection = http.client.HTTPConnection(HOST, PORT, timeout=PATIENCE)
    fetched = []
    for key, value in values.items():
        connection.request("PUT", f"/{key}", value)
        connection.getresponse().read()
        connection.request("GET", f"/{key}", headers={"Accept-Encoding": "gzip"})
        fetched.append(gzip.decompress(connection.getresponse().read()))
    connection.close()
    return fetched


def through_memcached(values: dict[str, bytes]) -> list[bytes]:
    fetched = []
    with socket.create_connection((HOST, PORT), PATIENCE) as link, link.makefile("rb") as replies:
        for key, value in values.items():
            link.sendall(f"set {key} 0 0 {len(value)} noreply\r\n".encode() + value + b"\r\n")
        for key in values:
            link.sendall(f"get {key}\r\n".encode())
            fetched.append(replies.read(int(replies.readline().split()[3])))
            replies.read(len(b"\r\nEND\r\n"))
    return fetched


def run_client(client: int) -> str:
    store_and_fetch = {"http": through_http, "memcached": through_memcached}[sys.argv[1]]
    dice = random.Random(client)
    for connection in range(CONNECTIONS):
        values = {
            f"{client}-{connection}-{index}": dice.randbytes(8) * int(2 ** dice.uniform(3, 15))
            for index in range(VALUES)
        }
        if store_and_fetch(values) != list(values.values()):
            sys.exit(f"client {client} read back a wrong value")
    return f"client {client} read back {CONNECTIONS * VALUES} values"


def await_server() -> None:
    for _ in range(PATIENCE * 10):
        with socket.socket() as probe:
            if probe.connect_ex((HOST, PORT)) == 0:
                return
        time.sleep(0.1)
    sys.exit("the server did not start")


await_server()
with ThreadPoolExecutor(CLIENTS) as pool:
    print(*pool.map(run_client, range(CLIENTS)), sep="\n")
