"""The seconds that a replay with two toolkits adds for a kernel. The target is 2 for each kernel under 10 ms.

python benchmarks/replay.py TOOLKIT

It needs a GPU. The nvcc on the PATH builds the program, and is the other toolkit. Every kernel is 3% slower under
TOOLKIT, so that each replay needs its second batch, and each runs alone, so that it pays for the whole start.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ptxwatch.evidence.timing.here import local_device

PROGRAM = Path(sys.executable).with_name("ptxwatch")
SOURCE = """
#include <cstdlib>
__device__ long long now() {
    long long nanoseconds;
    asm volatile("mov.u64 %0, %globaltimer;" : "=l"(nanoseconds));
    return nanoseconds;
}
__global__ void work(int* data, long long nanoseconds) {
    data[threadIdx.x] += 1;
    for (long long end = now() + nanoseconds * (RELEASE == OURS ? 100 : 103) / 100; now() < end;) {}
}
int main(int, char** arguments) {
    int* data;
    cudaMalloc(&data, std::atoll(arguments[2]) << 20);
    for (int launch = 0; launch < 200; ++launch) work<<<1, 256>>>(data, std::atof(arguments[1]) * 1e6);
    return cudaDeviceSynchronize();
}
""".replace("RELEASE", "__CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__")
MILLISECONDS_AND_MIB = (("0.05", "1"), ("1", "1"), ("1", "4096"), ("9.5", "1"), ("9.5", "4096"))


def main(toolkit: str) -> None:
    with tempfile.TemporaryDirectory() as folder:

        def seconds(*command: str | Path) -> float:
            started = time.perf_counter()
            subprocess.run(command, cwd=folder, check=True)
            return time.perf_counter() - started

        device, nvcc = local_device(), shutil.which("nvcc") or sys.exit("There is no nvcc on the PATH.")
        release = subprocess.check_output([nvcc, "--version"], text=True).split("release ")[1].partition(",")[0]
        major, minor = map(int, release.split("."))
        Path(folder, "work.cu").write_text(SOURCE.replace("OURS", str(100 * major + minor)))
        seconds(nvcc, f"-arch={device.arch}", "work.cu", "-o", "app")
        toolkits = f"--toolkit={toolkit}", f"--toolkit={nvcc}"
        seconds(PROGRAM, "replay", "--source=work.cu", *toolkits, f"--arch={device.arch}", "--pack=app.zip")
        for milliseconds, mib in MILLISECONDS_AND_MIB:
            program = "./app", milliseconds, mib
            replay = sys.executable, "app.zip", "--quiet", "--", *program
            added = sorted(seconds(*replay) - seconds(*program) for _ in range(3))
            times = ", ".join(f"{each:.2f}" for each in added)
            print(f"{device.name}, 200 launches of {milliseconds} ms on {mib} MiB: {times} s added in three runs")


if __name__ == "__main__":
    main(*sys.argv[1:])
