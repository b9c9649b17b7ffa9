"""The system calls that bubblewrap is told to refuse: those that reach past its namespaces, or widen the kernel."""

import errno
import struct

# For each processor: its audit number, the number of socket(), and those of add_key, request_key and keyctl (the
# user's keyring is inherited), ptrace, perf_event_open, bpf, userfaultfd and io_uring_setup.
_PROCESSORS = {
    "x86_64": (0xC000003E, 41, (248, 249, 250, 101, 298, 321, 323, 425)),
    "aarch64": (0xC00000B7, 198, (217, 218, 219, 117, 241, 280, 282, 425)),
}
# Unix, IPv4, IPv6 and netlink stay inside a network namespace. Others, such as vsock, need not.
_SOCKET_FAMILIES = (1, 2, 10, 16)
_X32_CALLS = 0x40000000

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_CALL, _PROCESSOR, _FIRST_ARGUMENT = 0, 4, 16
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
_REFUSE = (_RETURN, 0, 0, 0x00050000 | errno.EPERM)


def system_call_filter(machine: str) -> bytes | None:
    """A classic BPF program, or None for a processor whose numbers we do not know."""
    if machine not in _PROCESSORS:
        return None
    processor, socket, refused = _PROCESSORS[machine]
    # Each step is (operation, steps to skip if true, steps to skip if false, operand).
    steps = [(_LOAD, 0, 0, _PROCESSOR), (_IF_EQUAL, 1, 0, processor), _REFUSE]
    steps += [(_LOAD, 0, 0, _CALL), (_IF_AT_LEAST, 0, 1, _X32_CALLS), _REFUSE]
    for call in refused:
        steps += [(_IF_EQUAL, 0, 1, call), _REFUSE]
    steps += [(_IF_EQUAL, 1, 0, socket), _ALLOW, (_LOAD, 0, 0, _FIRST_ARGUMENT)]
    for family in _SOCKET_FAMILIES:
        steps += [(_IF_EQUAL, 0, 1, family), _ALLOW]
    return b"".join(struct.pack("=HBBI", *step) for step in [*steps, _REFUSE])
