"""The system calls that a program may make, as a seccomp filter. All others fail.

Missing on purpose: sockets, new processes and programs, tracing, and changes to a file's mode,
owner or times. A binary may `exec`, as it must to start, and only the compiler may fork. The
filter is assembled here because libseccomp would be a system package.
"""

import errno
import os
import struct

# name:x86-64:arm64, from the kernel's asm/unistd_64.h and asm-generic/unistd.h.
_ALLOWED = """
    read:0:63 write:1:64 readv:19:65 writev:20:66 pread64:17:67 pwrite64:18:68 lseek:8:62
    close:3:57 dup:32:23 dup2:33:- dup3:292:24 fsync:74:82 fdatasync:75:83 ftruncate:77:46
    sendfile:40:71 creat:85:-
    fstat:5:80 stat:4:- lstat:6:- newfstatat:262:79 statx:332:291 access:21:- faccessat:269:48
    readlink:89:- readlinkat:267:78 getdents64:217:61 getcwd:79:17 chdir:80:49 umask:95:166
    mkdir:83:- mkdirat:258:34 rmdir:84:- unlink:87:- unlinkat:263:35 rename:82:- renameat:264:38
    brk:12:214 mmap:9:222 munmap:11:215 mremap:25:216 mprotect:10:226 madvise:28:233
    futex:202:98 set_robust_list:273:99 rseq:334:293 sched_yield:24:124 sched_getaffinity:204:123
    exit:60:93 exit_group:231:94 restart_syscall:219:128
    rt_sigaction:13:134 rt_sigprocmask:14:135 rt_sigreturn:15:139 rt_sigtimedwait:128:137
    sigaltstack:131:132 pause:34:- alarm:37:- setitimer:38:103 getitimer:36:102
    clock_gettime:228:113 clock_getres:229:114 clock_nanosleep:230:115 nanosleep:35:101
    gettimeofday:96:169 times:100:153 getrusage:98:165
    getpid:39:172 getppid:110:173 gettid:186:178 getuid:102:174 geteuid:107:175 getgid:104:176
    getegid:108:177 uname:63:160 sysinfo:99:179 getrandom:318:278
    pipe2:293:59 poll:7:- ppoll:271:73 select:23:- pselect6:270:72 epoll_create1:291:20
    epoll_ctl:233:21 epoll_wait:232:- epoll_pwait:281:22 sendto:44:206 recvfrom:45:207
    getsockname:51:204
    open:2:- openat:257:56 clone:56:220 kill:62:129 tgkill:234:131 prlimit64:302:261 fcntl:72:25
    ioctl:16:29 socketpair:53:199
"""

_TO_START = " execve:59:221 execveat:322:281 arch_prctl:158:- set_tid_address:218:96 time:201:-"
_TO_FORK = " fork:57:- vfork:58:- wait4:61:260 pipe:22:-"
_CALLS_BY_KIND = {
    "python": _ALLOWED,
    "native": _ALLOWED + _TO_START,
    "runtime": _ALLOWED + _TO_START + " fchdir:81:50 getcpu:309:168",
    "compiler": _ALLOWED + _TO_START + _TO_FORK,
}

ARCHITECTURES = {"x86_64": (1, 0xC000003E), "aarch64": (2, 0xC00000B7)}
"""Each one's column above, and its AUDIT_ARCH value."""

_OWN_PID = 0x7E57AB1E  # Stands for the program's process id until that is known.
_ALL_BITS = 0xFFFFFFFF
_THREAD = 0x10000 | 0x400  # CLONE_THREAD | CLONE_FILES
_OPEN_BITS = os.O_ACCMODE | os.O_TRUNC
# Before Linux 6.2, Landlock lets O_RDONLY | O_TRUNC empty any file that may be read.
_OPEN_MODES = (
    os.O_RDONLY,
    os.O_WRONLY,
    os.O_RDWR,
    os.O_WRONLY | os.O_TRUNC,
    os.O_RDWR | os.O_TRUNC,
)

# These calls are allowed only where `arguments[index] & mask` is one of the values.
_CONDITIONS = {
    "open": (1, _OPEN_BITS, _OPEN_MODES),
    "openat": (2, _OPEN_BITS, _OPEN_MODES),
    "clone": (0, _THREAD, (_THREAD,)),
    "kill": (0, _ALL_BITS, (_OWN_PID,)),
    "tgkill": (0, _ALL_BITS, (_OWN_PID,)),
    "prlimit64": (0, _ALL_BITS, (0,)),
    # Duplicating, and getting and setting flags. F_SETOWN would signal another process.
    "fcntl": (1, _ALL_BITS, (0, 1, 2, 3, 4, 1030)),
    # TCGETS, TIOCGWINSZ, FIONREAD, FIONBIO, FIONCLEX, FIOCLEX
    "ioctl": (1, _ALL_BITS, (0x5401, 0x5413, 0x541B, 0x5421, 0x5450, 0x5451)),
    # asyncio needs a stream pair. A datagram pair could send to other sockets.
    "socketpair": (1, 0xF, (1,)),
}
_NEW_NAMESPACES = 0x7E020000
_COMPILER_CONDITIONS = _CONDITIONS | {"clone": (0, _NEW_NAMESPACES, (0,))}
_Conditions = dict[str, tuple[int, int, tuple[int, ...]]]

# Classic BPF: operations, offsets into struct seccomp_data, and verdicts.
_LOAD, _AND, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x54, 0x15, 0x35, 0x06
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16
_ALLOW, _KILL, _FAIL = 0x7FFF0000, 0x80000000, 0x00050000
_FIRST_MODERN_CALL = 424


def _step(operation: int, operand: int, skip_if_true: int = 0, skip_if_false: int = 0) -> bytes:
    return struct.pack("HBBI", operation, skip_if_true, skip_if_false, operand)


def _allow_if(index: int, mask: int, values: tuple[int, ...]) -> list[bytes]:
    return [
        _step(_LOAD, _ARGUMENTS + 8 * index),
        _step(_AND, mask),
        *(_step(_IF_EQUAL, value, len(values) - i) for i, value in enumerate(values)),
        _step(_RETURN, _FAIL | errno.EPERM),
        _step(_RETURN, _ALLOW),
    ]


def _search(calls: list[tuple[int, str]], conditions: _Conditions) -> list[bytes]:
    """A binary search: to install a filter the kernel runs it once for every call there is."""
    if len(calls) > 8:
        middle = len(calls) // 2
        lower, upper = _search(calls[:middle], conditions), _search(calls[middle:], conditions)
        return [_step(_IF_AT_LEAST, calls[middle][0], len(lower)), *lower, *upper]
    steps = []
    for number, name in calls:
        if name in conditions:
            condition = _allow_if(*conditions[name])
            steps += [_step(_IF_EQUAL, number, 0, len(condition)), *condition]
    plain = [number for number, name in calls if name not in conditions]
    steps += [_step(_IF_EQUAL, number, len(plain) - i) for i, number in enumerate(plain)]
    return [*steps, _step(_RETURN, _FAIL | errno.EPERM), _step(_RETURN, _ALLOW)]


def assemble(machine: str, kind: str) -> bytes:
    """The filter for one of `ARCHITECTURES`, to be completed at its `pid_offsets`."""
    column, architecture = ARCHITECTURES[machine]
    rows = [row.split(":") for row in _CALLS_BY_KIND[kind].split()]
    calls = sorted((int(row[column]), row[0]) for row in rows if row[column] != "-")
    steps = [
        _step(_LOAD, _ARCHITECTURE),
        _step(_IF_EQUAL, architecture, 1),
        _step(_RETURN, _KILL),
        _step(_LOAD, _NUMBER),
        # Told that a modern call such as clone3 does not exist, the C library uses the old one.
        _step(_IF_AT_LEAST, _FIRST_MODERN_CALL, 0, 1),
        _step(_RETURN, _FAIL | errno.ENOSYS),
        *_search(calls, _COMPILER_CONDITIONS if kind == "compiler" else _CONDITIONS),
    ]
    return b"".join(steps)


def pid_offsets(program: bytes) -> list[int]:
    """Where to write the id of the process that installs `program`, so it can signal itself."""
    steps = enumerate(struct.iter_unpack("HBBI", program))
    return [8 * index + 4 for index, (*_, operand) in steps if operand == _OWN_PID]
