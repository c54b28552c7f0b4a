"""Loads the recorded GC logs, and derives repeated, wrapped and interleaved inputs from them."""

import csv
import io
import itertools
import json
import lzma
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

KB = 10**3
MB = 10**6
LOGS_DIRECTORY = Path(__file__).resolve().parent.parent / "logs"
PAUSE_COUNTS_FILE_NAME = "pauses.json"
APPLICATION_LINES_PER_GC_LINE = 100
# Lines of common logging libraries. Each has one `%d`.
APPLICATION_LINE_TEMPLATES = (
    b"2027-01-04 10:15:42.117  INFO 1 --- [nio-8080-exec-3] c.e.orders.OrderController : GET /orders/%d 200 12ms\n",
    b"27/01/04 10:15:42 INFO Executor: Finished task %d.0 in stage 7.0. 2318 bytes result sent to driver\n",
    b"[2027-01-04 10:15:42,117] INFO [Log partition=events-%d] Rolled new log segment in 2 ms. (kafka.log.Log)\n",
    b'{"@timestamp":"2027-01-04T10:15:42.117Z","level":"INFO","logger":"orders","message":"stored %d items"}\n',
    b"\tat com.example.orders.OrderService.place(OrderService.java:%d)\n",
)


@dataclass(frozen=True)
class RecordedLog:
    name: str
    text: bytes
    # From `pauses.json`, if the log is listed there.
    known_pause_count: int | None = None

    @property
    def has_dates(self) -> bool:
        return re.search(rb"\d{4}-\d\d-\d\dT\d\d:", self.text) is not None

    def truncate_to(self, max_bytes: int) -> "RecordedLog":
        """Returns a log of the complete lines within the first `max_bytes`."""
        end_offset = self.text.rfind(b"\n", 0, max_bytes) + 1
        return RecordedLog(f"{max_bytes} bytes of {self.name}", self.text[:end_offset])


def load_logs(directory: Path) -> list[RecordedLog]:
    """Returns the non-empty logs in `directory`, sorted by file name."""
    counts_path = directory / PAUSE_COUNTS_FILE_NAME
    pause_counts = json.loads(counts_path.read_text()) if counts_path.exists() else {}
    logs = []
    for path in sorted(directory.iterdir()):
        if path.is_file() and path != counts_path:
            name = path.name.removesuffix(".xz").removesuffix(".log")
            text = lzma.decompress(path.read_bytes()) if path.suffix == ".xz" else path.read_bytes()
            # An unterminated last line would merge with the first line of the next repetition.
            complete_lines = text[: text.rfind(b"\n") + 1]
            logs.append(RecordedLog(name, complete_lines, pause_counts.get(name)))
    return [log for log in logs if log.text]


def write_repetitions(path: Path, text: bytes, approximate_bytes: int) -> int:
    """Fills `path` with repetitions of `text`, and returns their number.

    Each repetition is a new JVM run, because it is in the same file. An equal archive would be a copy instead.
    """
    repetition_count = max(1, round(approximate_bytes / len(text)))
    with path.open("wb") as file:
        file.writelines(itertools.repeat(text, repetition_count))
    return repetition_count


def _add_timestamps(text: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yields an RFC 3339 timestamp and the line, for each line of `text`. Lines are about 1 ms apart."""
    for index, line in enumerate(text.splitlines()):
        seconds, nanoseconds = divmod(index * 1_000_003, 10**9)
        timestamp = b"2027-01-04T%02d:%02d:%02d.%09dZ" % (
            seconds // 3600,
            seconds // 60 % 60,
            seconds % 60,
            nanoseconds,
        )
        yield timestamp, line


def encode_as_cri(text: bytes) -> bytes:
    """Encodes `text` as containerd and CRI-O store a container's output."""
    return b"".join(b"%s stdout F %s\n" % (timestamp, line) for timestamp, line in _add_timestamps(text))


def encode_as_docker_json(text: bytes) -> bytes:
    """Encodes `text` as Docker's json-file driver stores a container's output."""
    records = []
    for timestamp, line in _add_timestamps(text):
        json_string = json.dumps(line.decode(errors="replace") + "\n").encode()
        records.append(b'{"log":%s,"stream":"stdout","time":"%s"}\n' % (json_string, timestamp))
    # Go's JSON encoder escapes these characters, and every heap transition contains `->`.
    return b"".join(records).replace(b"<", rb"\u003c").replace(b">", rb"\u003e").replace(b"&", rb"\u0026")


def encode_as_json_export(text: bytes) -> bytes:
    """Encodes `text` as a log store exports it, with one JSON object for each line."""
    records = []
    for timestamp, line in _add_timestamps(text):
        message = json.dumps(line.decode(errors="replace")).encode()
        records.append(b'{"@timestamp":"%s","message":%s,"host":"node-1"}\n' % (timestamp, message))
    return b"".join(records)


def encode_as_json_document(text: bytes) -> bytes:
    """Encodes `text` as one JSON document, in the shape of a search response."""
    hits = (b'{"_source":%s}' % record for record in encode_as_json_export(text).splitlines())
    return b'{"hits":{"hits":[\n%s\n]}}\n' % b",\n".join(hits)


def encode_as_csv_export(text: bytes) -> bytes:
    """Encodes `text` as CSV with a header, and with the newest line first."""
    rows = [(timestamp.decode(), line.decode(errors="replace"), "node-1") for timestamp, line in _add_timestamps(text)]
    output = io.StringIO()
    csv.writer(output).writerows([("timestamp", "message", "host"), *reversed(rows)])
    return output.getvalue().encode()


def interleave_application_output(text: bytes) -> bytes:
    """Inserts `APPLICATION_LINES_PER_GC_LINE` lines of application output after each line of `text`."""
    generator = random.Random(0)
    lines = []
    for gc_line in text.splitlines(keepends=True):
        lines.append(gc_line)
        for template in generator.choices(APPLICATION_LINE_TEMPLATES, k=APPLICATION_LINES_PER_GC_LINE):
            lines.append(template % generator.randrange(9999))
    return b"".join(lines)
