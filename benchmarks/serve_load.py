"""`hidec serve` on one core, under single-row requests: the most that it answers a second, its
latency at fixed rates, and its errors and memory over a long run. It needs Linux and two cores.

    python benchmarks/serve_load.py MODEL TABLE
"""

import asyncio
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import cycle, repeat
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import typer

from hidec.io.files import write_json
from hidec.io.formats import read_table

REPORT = Path(__file__).parents[1] / "reports/serving.json"
HOST, CONNECTIONS, FIXED_RATE, WARM_UP, MEMORY_READINGS = "127.0.0.1", 16, 250, 200, 10


class Load:
    """Requests are encoded beforehand and sent on bare streams, since an HTTP library would take
    more time for each than the server does."""

    def __init__(self, port: int, texts: list[str]) -> None:
        self.port, self.requests, self.errors = port, cycle(map(_request, texts)), 0

    def most_a_second(self, count: int) -> float:
        """A closed loop: each connection asks again as soon as it is answered."""
        started = time.perf_counter()
        self._send(repeat(started, count))
        return count / (time.perf_counter() - started)

    def latency(self, rate: float, seconds: float) -> dict[str, float]:
        """An open loop. Time counts from when a request is due, so a stall delays all behind it."""
        due = time.perf_counter() + 0.1 + np.arange(0, seconds, 1 / rate)
        p50, p99 = 1000 * np.percentile(self._send(iter(due.tolist())), [50, 99])
        return {"rate": round(rate), "p50_ms": round(p50, 2), "p99_ms": round(p99, 2)}

    def _send(self, schedule: Iterator[float]) -> list[float]:
        seconds = []

        async def connection() -> None:
            reader, writer = await asyncio.open_connection(HOST, self.port)
            for due in schedule:
                await asyncio.sleep(due - time.perf_counter())
                writer.write(next(self.requests))
                head = await reader.readuntil(b"\r\n\r\n")
                await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
                seconds.append(time.perf_counter() - due)
                self.errors += not head.startswith(b"HTTP/1.1 200")
            writer.close()

        async def connections() -> None:
            await asyncio.gather(*(connection() for _ in range(CONNECTIONS)))

        asyncio.run(connections())
        return seconds


def _request(text: str) -> bytes:
    body = json.dumps({"texts": [text]})
    head = f"Host: {HOST}\r\nContent-Type: application/json\r\nContent-Length: {len(body)}"
    return f"POST /predict HTTP/1.1\r\n{head}\r\n\r\n{body}".encode()


@contextmanager
def pinned_server(model: Path) -> Iterator[tuple[psutil.Process, int]]:
    """Yield the server and its port. The server gets one core, and this process the others."""
    core, *others = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [core])  # a child inherits it
    command = [sys.executable, "-m", "hidec", "serve", str(model), "--port", "0", "--token", ""]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            os.sched_setaffinity(0, others)
            assert server.stderr
            if not (port := re.search(rf"{HOST}:(\d+)", said := server.stderr.readline())):
                sys.exit(said)
            yield psutil.Process(server.pid), int(port[1])
        finally:
            server.terminate()


def main(
    model: Path, table: Path, requests: int = 100_000, seconds: float = 20, out: Path = REPORT
) -> None:
    """TABLE has a column `text`. Each fixed rate is held for --seconds."""
    with pinned_server(model) as (server, port):
        load = Load(port, read_table(table).strings("text"))
        load.most_a_second(WARM_UP)
        memory, rates, cpu = [server.memory_info().rss], [], sum(server.cpu_times()[:2])
        for _ in range(MEMORY_READINGS):
            rates.append(load.most_a_second(requests // MEMORY_READINGS))
            memory.append(server.memory_info().rss)
        cpu, most = sum(server.cpu_times()[:2]) - cpu, float(np.median(rates))
        results: dict[str, Any] = {
            "table": table.name,
            "requests": requests,
            "most_a_second": round(most),
            "cpu_ms_a_request": round(1000 * cpu / requests, 3),
            "memory_mb": [round(size / 1e6, 1) for size in memory],
            "at_fixed_rate": load.latency(FIXED_RATE, seconds),
            "at_half_the_most": load.latency(most / 2, seconds),
            "errors": load.errors,
        }
    write_json(out, results)
    print(json.dumps(results, indent=1))


if __name__ == "__main__":
    typer.run(main)
