"""The replaying process. It imports little, since the program's first launch waits for it."""

from __future__ import annotations

import json
import os
import zipfile
from multiprocessing.connection import Connection

from ...timing.program.driver import DriverError
from .driver import AddressTaken, ReplayGpu
from .replayer import replay


def serve(pack: str, descriptor: str) -> None:
    connection = Connection(int(descriptor))

    def tell(*facts: object) -> None:
        connection.send(facts)

    try:
        with zipfile.ZipFile(pack) as archive:
            gpu = ReplayGpu()
            while True:
                job = json.loads(connection.recv_bytes())
                replay(gpu, job, lambda key: archive.read(f"cubins/{key}.cubin"), tell)
                gpu.release()
                tell("done")
    except AddressTaken:
        tell("address taken")
    except DriverError as error:
        tell("failed", str(error))
    except Exception as error:
        tell("turn", None)
        tell("failed", f"the replaying process failed: {error!r}")
    finally:
        os._exit(0)
