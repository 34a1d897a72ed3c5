"""Confinement by the kernel: Landlock for files, seccomp for all else, and no root powers."""

import ctypes
import os
import struct
import sys

from . import seccomp

_libc = ctypes.CDLL(None, use_errno=True)
_prctl, _syscall = _libc.prctl, _libc.syscall
_long = ctypes.c_long  # These functions are variadic, and read whole registers.

_PR_SET_PDEATHSIG, _PR_SET_SECCOMP, _PR_SET_NO_NEW_PRIVS = 1, 22, 38
_SIGKILL, _SECCOMP_MODE_FILTER, _CAP_DAC_OVERRIDE = 9, 2, 1 << 1
_DIE_WITH_PARENT = _PR_SET_PDEATHSIG, _long(_SIGKILL)
_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446

# Landlock's rights, from linux/landlock.h.
_EXECUTE, _WRITE, _READ, _LIST = 1 << 0, 1 << 1, 1 << 2, 1 << 3
_REMOVE_FOLDER, _REMOVE, _MAKE_FOLDER, _MAKE = 1 << 4, 1 << 5, 1 << 7, 1 << 8
_MOVE, _TRUNCATE = 1 << 13, 1 << 14
_RIGHTS_BY_VERSION = {1: (1 << 13) - 1, 2: (1 << 14) - 1, 3: (1 << 15) - 1}
_SCRATCH_RIGHTS = (
    _WRITE | _READ | _LIST | _REMOVE_FOLDER | _REMOVE | _MAKE_FOLDER | _MAKE | _MOVE | _TRUNCATE
)

_SYSTEM_FOLDERS = ("/lib", "/lib64", "/usr/lib", "/usr/lib64", "/usr/share/zoneinfo")
_SYSTEM_FILES = ("/etc/ld.so.cache", "/dev/urandom", "/dev/zero")
_LOADERS = (
    "/lib64/ld-linux-x86-64.so.2",
    "/lib/ld-linux-aarch64.so.1",
    "/lib/ld-musl-x86_64.so.1",
    "/lib/ld-musl-aarch64.so.1",
)


class Confinement:
    """Prepared once in the worker, so that each program only has to `enter` it."""

    def __init__(
        self, kind: str, readable: tuple[str, ...], listable: tuple[str, ...], scratch: str
    ) -> None:
        machine = os.uname().machine
        if machine not in seccomp.ARCHITECTURES or sys.maxsize < 2**32:
            raise OSError("the system-call filter is for 64-bit Python on x86-64 or Arm only")
        steps = seccomp.assemble(machine, kind)
        self._pid_offsets = seccomp.pid_offsets(steps)
        self._steps = ctypes.create_string_buffer(steps, len(steps))
        self._filter = struct.pack("HP", len(steps) // 8, ctypes.addressof(self._steps))
        self._install = _PR_SET_SECCOMP, _long(_SECCOMP_MODE_FILTER), self._filter
        rights = dict.fromkeys(listable, _LIST)
        rights |= dict.fromkeys([*readable, *_SYSTEM_FOLDERS], _READ | _LIST)
        rights |= dict.fromkeys(_SYSTEM_FILES, _READ)
        if kind != "python":
            rights |= dict.fromkeys(_LOADERS, _READ | _EXECUTE)
        if kind in ("compiler", "runtime"):
            rights |= dict.fromkeys(filter(os.path.isfile, readable), _READ | _EXECUTE)
        self._ruleset = _ruleset(rights | {os.devnull: _READ | _WRITE, scratch: _SCRATCH_RIGHTS})
        _check(_prctl(_PR_SET_NO_NEW_PRIVS, *map(_long, (1, 0, 0, 0))), "no_new_privs")
        _drop_capabilities()

    def enter(self) -> None:
        """Confine the calling process for good."""
        _check(_syscall(_RESTRICT_SELF, self._ruleset, 0), "Landlock")
        for offset in self._pid_offsets:
            struct.pack_into("I", self._steps, offset, os.getpid())
        _check(_prctl(*self._install), "seccomp")


def die_with_parent() -> None:
    """Have the kernel end the calling process when the worker ends, however it does."""
    _check(_prctl(*_DIE_WITH_PARENT), "the parent-death signal")


def _ruleset(rights_by_path: dict[str, int]) -> int:
    version = _check(_syscall(_CREATE_RULESET, None, ctypes.c_size_t(0), 1), "Landlock")
    known = _RIGHTS_BY_VERSION[min(version, 3)]
    handled = struct.pack("Q", known)
    ruleset = _check(_syscall(_CREATE_RULESET, handled, ctypes.c_size_t(8), 0), "Landlock")
    for path, rights in rights_by_path.items():
        if os.path.exists(path):
            target = os.open(path, os.O_PATH)
            rights &= known if os.path.isdir(path) else _READ | _WRITE | _EXECUTE
            rule = struct.pack("=Qi", rights, target)
            _check(_syscall(_ADD_RULE, ruleset, 1, rule, 0), f"Landlock on {path}")
            os.close(target)
    return ruleset


def _drop_capabilities() -> None:
    """Root may still read a Python that another user installed. Landlock binds it anyway."""
    header = ctypes.create_string_buffer(struct.pack("Ii", 0x20080522, 0))
    held = ctypes.create_string_buffer(24)
    _check(_libc.capget(header, held), "capabilities")
    kept = struct.unpack_from("I", held)[0] & _CAP_DAC_OVERRIDE
    _check(_libc.capset(header, struct.pack("6I", kept, kept, 0, 0, 0, 0)), "capabilities")


def _check(result: int, feature: str) -> int:
    if result < 0:
        raise OSError(f"the kernel refuses {feature} ({os.strerror(ctypes.get_errno())})")
    return result
