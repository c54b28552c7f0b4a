"""`SyntheticRun`: generates the G1 log of one JVM run, of any length.

gc-exporter identifies a run by its content, and does not count a file that repeats an earlier file of the same
log. Benchmarks with rotation, archives or many runs therefore cannot repeat a recorded log. Here timestamps and GC
ids increase within a run, and runs with different start times differ in every line.
"""

import functools
import time

# Timestamps of a run that starts at this time stay in the past for more than 10 GB of log.
DEFAULT_START_SECONDS = int(time.time()) - 2 * 24 * 3600
COLLECTION_INTERVAL_MS = 10

# `@` stands for the time and uptime decorators, and `#` for the GC id. The messages are those of JDK 11.
START_TEMPLATE = b"""\
@[gc,heap] Heap region size: 1M
@[gc     ] Using G1
@[gc,heap,coops] Heap address: 0x00000000fe000000, size: 32 MB, Compressed Oops mode: 32-bit
"""
COLLECTION_TEMPLATE = b"""\
@[gc,start     ] GC(#) Pause Young (Normal) (G1 Evacuation Pause)
@[gc,task      ] GC(#) Using 2 workers of 2 for evacuation
@[gc,phases    ] GC(#)   Pre Evacuate Collection Set: 0.0ms
@[gc,phases    ] GC(#)   Evacuate Collection Set: 0.4ms
@[gc,phases    ] GC(#)   Post Evacuate Collection Set: 0.2ms
@[gc,phases    ] GC(#)   Other: 0.1ms
@[gc,heap      ] GC(#) Eden regions: 8->0(8)
@[gc,heap      ] GC(#) Survivor regions: 1->1(1)
@[gc,heap      ] GC(#) Old regions: 1->1
@[gc,heap      ] GC(#) Humongous regions: 0->0
@[gc,metaspace ] GC(#) Metaspace: 3541K(4864K)->3541K(4864K) NonClass: 3236K(4352K)->3236K(4352K) \
Class: 304K(512K)->304K(512K)
@[gc           ] GC(#) Pause Young (Normal) (G1 Evacuation Pause) 9M->1M(32M) 0.694ms
@[gc,cpu       ] GC(#) User=0.00s Sys=0.00s Real=0.00s
"""
EXIT_TEMPLATE = b"""\
@[gc,heap,exit ] Heap
@[gc,heap,exit ]  garbage-first heap   total 32768K, used 1658K [0x00000000fe000000, 0x0000000100000000)
@[gc,heap,exit ]   region size 1024K, 1 young (1024K), 1 survivors (1024K)
@[gc,heap,exit ]  Metaspace       used 3541K, capacity 4612K, committed 4864K, reserved 1056768K
@[gc,heap,exit ]   class space    used 304K, capacity 390K, committed 512K, reserved 1048576K
"""
LINES_PER_COLLECTION = COLLECTION_TEMPLATE.count(b"\n")


@functools.lru_cache(maxsize=1)
def _format_utc_second(epoch_seconds: int) -> bytes:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(epoch_seconds)).encode()


class SyntheticRun:
    """Each `generate_*` method returns the next lines of the log. Each collection is one pause."""

    def __init__(self, start_seconds: int = DEFAULT_START_SECONDS) -> None:
        self._start_seconds = start_seconds
        self._uptime_ms = 0
        self.pause_count = 0

    @property
    def last_line_seconds(self) -> float:
        """The timestamp of the last generated line, in seconds since the epoch."""
        return self._start_seconds + self._uptime_ms / 1000

    def _fill_next_timestamp(self, template: bytes) -> bytes:
        self._uptime_ms += COLLECTION_INTERVAL_MS
        seconds, milliseconds = divmod(self._uptime_ms, 1000)
        date = _format_utc_second(self._start_seconds + seconds)
        return template.replace(b"@", b"[%s.%03d+0000][%d.%03ds]" % (date, milliseconds, seconds, milliseconds))

    def generate_start(self) -> bytes:
        return self._fill_next_timestamp(START_TEMPLATE)

    def generate_collection(self) -> bytes:
        template = COLLECTION_TEMPLATE.replace(b"#", b"%d" % self.pause_count)
        self.pause_count += 1
        return self._fill_next_timestamp(template)

    def generate_collections(self, count: int) -> bytes:
        return b"".join(self.generate_collection() for _ in range(count))

    def generate_exit(self) -> bytes:
        return self._fill_next_timestamp(EXIT_TEMPLATE)
