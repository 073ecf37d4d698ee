"""How soon `ptxwatch run` shows a finding, with an empty cache and a slow link. Exits with 1 if it misses its target.

python benchmarks/first_minute.py [--mbits 100] [--cores 2]

All that the run fetches over HTTPS goes through a proxy on loopback, which holds its connections together to that rate.
The run is stopped at its first finding.
"""

import argparse
import asyncio
import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time

from speed.measure import PROGRAM, say

TARGET_SECONDS = 60


class SlowLink:
    """A proxy for CONNECT."""

    def __init__(self, mbits: float) -> None:
        self.bytes = 0
        self._seconds_a_byte, self._free_at = 8 / (mbits * 1e6), 0.0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._tunnel, "127.0.0.1"))
        self.address = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _tunnel(self, from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        with contextlib.closing(to_client), contextlib.suppress(OSError, asyncio.IncompleteReadError):
            host, _, port = (await from_client.readuntil(b"\r\n\r\n")).split()[1].decode().rpartition(":")
            from_server, to_server = await asyncio.open_connection(host, int(port))
            to_client.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await asyncio.gather(self._copy(from_client, to_server), self._copy(from_server, to_client))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.closing(writer):
            while chunk := await reader.read(1 << 17):
                self.bytes += len(chunk)
                self._free_at = max(self._free_at, time.monotonic()) + len(chunk) * self._seconds_a_byte
                await asyncio.sleep(self._free_at - time.monotonic())
                writer.write(chunk)
                await writer.drain()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--mbits", type=float, default=100)
    parser.add_argument("--cores", type=int, default=2)
    options = parser.parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: options.cores])
    link, seconds = SlowLink(options.mbits), None
    with tempfile.TemporaryDirectory() as folder:
        environment = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
        environment |= {"https_proxy": link.address, "HTTPS_PROXY": link.address, "PTXWATCH_CACHE": f"{folder}/cache"}
        command = [PROGRAM, "run", "--runner=host", "--db=ptxwatch.db"]
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as run:
            for line in run.stderr or ():
                say(f"{time.perf_counter() - started:5.1f} s  {line.rstrip()}")
                if seconds is None and line.lstrip().startswith("found"):
                    seconds, fetched = time.perf_counter() - started, link.bytes
                    print(
                        f"first finding after {seconds:.0f} s and {fetched / 1e6:.0f} MB (target: {TARGET_SECONDS} s)"
                    )
                    run.send_signal(signal.SIGINT)
    if seconds is None:
        sys.exit("the run showed no finding")
    sys.exit(seconds > TARGET_SECONDS)


if __name__ == "__main__":
    main()
