"""Records an exporter's scrapes with chosen timestamps, and serves them all as one response.

This gives Prometheus minutes of real samples, one a minute, within seconds. Backfilling cannot, because its input
format has no native histograms.
"""

import re
import threading
import urllib.request
from collections.abc import Iterator
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO

from servers import HTTP_CLIENT, TIMEOUT_SECONDS, wait_until

TEXT_FORMAT = "text/plain; version=0.0.4"
PROTOBUF_FORMAT = "application/vnd.google.protobuf; proto=io.prometheus.client.MetricFamily; encoding=delimited"
# Protobuf tags: the field number times 8, plus the wire type.
VARINT = 0
LENGTH_DELIMITED = 2
FAMILY_METRIC_TAG = 4 * 8 + LENGTH_DELIMITED
METRIC_TIMESTAMP_TAG = 6 * 8 + VARINT


def encode_varint(value: int) -> bytes:
    if value < 0x80:
        return bytes([value])
    return bytes([value & 0x7F | 0x80]) + encode_varint(value >> 7)


def read_varint(stream: BytesIO) -> int:
    (byte,) = stream.read(1)
    return byte if byte < 0x80 else byte & 0x7F | read_varint(stream) << 7


def prefix_length(message: bytes) -> bytes:
    return encode_varint(len(message)) + message


def add_family_timestamps(family: bytes, timestamp_ms: int) -> Iterator[bytes]:
    """Yields the encoded fields of a MetricFamily message, with `timestamp_ms` set in each Metric."""
    stream = BytesIO(family)
    while stream.tell() < len(family):
        tag = read_varint(stream)
        yield encode_varint(tag)
        if tag % 8 == VARINT:
            yield encode_varint(read_varint(stream))
            continue
        payload = stream.read(read_varint(stream))
        if tag == FAMILY_METRIC_TAG:
            payload += encode_varint(METRIC_TIMESTAMP_TAG) + encode_varint(timestamp_ms)
        yield prefix_length(payload)


class Recording:
    """The scrapes of the exporter at `address`, in both exposition formats."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.bodies = {TEXT_FORMAT: b"", PROTOBUF_FORMAT: b""}

    def fetch_metrics(self, content_type: str) -> bytes:
        request = urllib.request.Request(f"http://{self.address}/metrics", headers={"Accept": content_type})
        with HTTP_CLIENT.open(request, timeout=TIMEOUT_SECONDS) as response:
            return bytes(response.read())

    def wait_until_read(self, log_sizes: dict[str, int]) -> None:
        """Waits until the exporter has read `log_sizes` bytes, which are keyed by the `jvm` label."""

        def has_read_all() -> bool:
            text = self.fetch_metrics(TEXT_FORMAT).decode()
            read_bytes = dict(re.findall(r'^gclog_read_bytes_total\{.*\bjvm="(\w+)".* (\d+)$', text, re.MULTILINE))
            return all(read_bytes.get(jvm) == str(size) for jvm, size in log_sizes.items())

        wait_until(f"the exporter to read {log_sizes}", has_read_all)

    def record_scrape(self, timestamp: int) -> None:
        timestamp_ms = timestamp * 1000
        for line in self.fetch_metrics(TEXT_FORMAT).splitlines():
            suffix = "\n" if line.startswith(b"#") else f" {timestamp_ms}\n"
            self.bodies[TEXT_FORMAT] += line + suffix.encode()

        body = self.fetch_metrics(PROTOBUF_FORMAT)
        stream = BytesIO(body)
        while stream.tell() < len(body):
            family = stream.read(read_varint(stream))
            self.bodies[PROTOBUF_FORMAT] += prefix_length(b"".join(add_family_timestamps(family, timestamp_ms)))

    def start_server(self, stack: ExitStack) -> str:
        """Serves the recorded scrapes until `stack` closes, and returns the address."""
        bodies = self.bodies

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                content_type = PROTOBUF_FORMAT if "protobuf" in self.headers["Accept"] else TEXT_FORMAT
                self.send_response(200)
                self.send_header("Content-Type", content_type)
                self.end_headers()
                self.wfile.write(bodies[content_type])

        server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever).start()
        stack.callback(server.shutdown)
        return f"127.0.0.1:{server.server_port}"
