"""The user's program, for the stand-in driver: scripted_program.py CUBIN STEP...

A step is KERNEL[:COUNT], or a word that changes how the later ones run. It prints what its buffer holds at the end.
"""

import ctypes
import mmap
import os
import re
import struct
import sys
from ctypes import byref, c_int, c_size_t, c_void_p
from pathlib import Path

driver = ctypes.CDLL("libcuda.so.1")
cubin = Path(sys.argv[1]).read_bytes()
module, step = c_void_p(), ctypes.POINTER(c_int)()
assert driver.cuInit(0) == driver.cuModuleLoadData(byref(module), cubin) == 0
driver.cuModuleGetGlobal_v2(byref(step), byref(c_size_t()), module, b"step")
step[0] = 5


def allocated(call, size=256):
    address = c_void_p()
    assert getattr(driver, call)(byref(address), c_size_t(size)) == 0
    return address


def launch(call, name, argument):
    found = re.search(rb"\0(_Z\w*\d%s(?:E|P|6Tuning)\w*)\0" % name.encode(), cubin)
    function, parameters = c_void_p(), (c_void_p * 1)(ctypes.addressof(argument))
    driver.cuModuleGetFunction(byref(function), module, found[1])
    if call == "cuLaunchKernelEx":
        driver.cuLaunchKernelEx(struct.pack("@7IPPI", blocks, 1, 1, 64, 1, 1, 0, 0, 0, 0), function, parameters)
    else:
        driver.stand_in_launch(call.encode(), function, parameters)


data, call, blocks, status = allocated("cuMemAlloc_v2"), "cuLaunchKernel", 1, 0
for word in sys.argv[2:]:
    name, _, count = word.partition(":")
    if name.startswith("cuLaunch"):
        call = name
    elif name.startswith("cuMem"):
        data = allocated(name, int(count or 256))
    elif name.startswith("cuStream"):
        assert getattr(driver, name)() == 0
    elif name == "untracked":
        page = mmap.mmap(-1, mmap.PAGESIZE)
        data = c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(page)))
        driver.cuMemHostRegister_v2(data, c_size_t(mmap.PAGESIZE))
    elif name == "blocks":
        call, blocks = "cuLaunchKernelEx", int(count)
    elif name == "status":
        status = int(count)
    elif name == "abort":
        os.abort()
    elif name == "siblings":
        print(len(Path(f"/proc/{os.getppid()}/task/{os.getppid()}/children").read_text().split()) - 1)
    elif name == "through_pointer":
        table = allocated("cuMemAlloc_v2")
        c_void_p.from_address(table.value).value = data.value
        launch(call, name, table)
    else:
        for _ in range(int(count or 1)):
            launch(call, name, data)
assert driver.cuCtxSynchronize() == 0
print(*sorted(set((c_int * 64).from_address(data.value))))
sys.exit(status)
