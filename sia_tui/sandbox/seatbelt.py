"""The profile that makes macOS's Seatbelt enforce a policy. It has never been run on a Mac."""

from collections.abc import Iterable
from pathlib import Path

from sia_tui.sandbox.policy import Policy, SandboxView, protected, real, within

PROGRAM = "/usr/bin/sandbox-exec"  # never from PATH, which may lead into a writable folder
TOOLS = Path(__file__).with_name("macos")  # put first on a command's PATH

# Of two rules for one operation, the later wins.
_BASE = r"""(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
; Either of these two would give away another process's environment, if it were left open.
(deny process-info*)
(allow process-info* (target same-sandbox))
(allow sysctl-read
  (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.") (sysctl-name-prefix "vm.")
  (sysctl-name-prefix "kern.os") (sysctl-name-prefix "kern.max") (sysctl-name-prefix "kern.sysv.")
  (sysctl-name-prefix "sysctl.") (sysctl-name-prefix "net.routetable.")
  (sysctl-name-prefix "kern.proc.pid.") (sysctl-name-prefix "kern.proc.pgrp.")
  (sysctl-name "kern.argmax" "kern.boottime" "kern.hostname" "kern.ngroups" "kern.version"
    "kern.secure_kernel" "kern.usrstack64"))
; Java asks for the type of CPU by a call that counts as a write.
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow ipc-posix-sem ipc-posix-shm user-preference-read iokit-get-properties)
(allow system-socket (socket-domain AF_UNIX))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo" "com.apple.bsd.dirhelper"
    "com.apple.system.opendirectoryd.membership" "com.apple.system.notification_center"
    "com.apple.system.logger" "com.apple.logd" "com.apple.PowerManagement.control"
    "com.apple.cfprefsd.daemon" "com.apple.cfprefsd.agent")
  (local-name "com.apple.cfprefsd.agent")
  (xpc-service-name "com.apple.MTLCompilerService"))
(allow iokit-open
  (iokit-user-client-class "RootDomainUserClient" "IOSurfaceRootUserClient" "AGXDeviceUserClient"))
(allow file-read*)
(deny file-read* (regex #"^/dev/(ttys|r?disk)"))
; The extension marks the terminals that were opened inside the sandbox.
(allow pseudo-tty)
(allow file-read* file-write* file-ioctl (literal "/dev/ptmx")
  (require-all (regex #"^/dev/ttys") (extension "com.apple.sandbox.pty")))
(allow file-write* file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/dtracehelper") (subpath "/dev/fd"))"""
_NETWORK = """(allow system-socket)
(allow network-bind network-inbound (local ip "*:*"))
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.configd" "com.apple.dnssd.service"
    "com.apple.SystemConfiguration.DNSConfiguration" "com.apple.networkd"
    "com.apple.trustd" "com.apple.trustd.agent" "com.apple.ocspd"))"""


def profile(policy: Policy, view: SandboxView, scratch: str) -> str:
    """Seatbelt compares paths with their links resolved, as /private/tmp for /tmp."""
    root, hidden = view.root, real([*policy.hidden, *view.hidden])
    writable = {root, Path(scratch), *policy.writable}
    shown = {path for path in policy.python if not within(path, [root])} | real(view.readable)
    read_only = protected(view, hidden)
    places = [
        *((path, "allow", "deny") for path in sorted(shown)),
        *((path, "allow", "allow") for path in sorted(writable)),
        *((path, "allow", "deny") for path in read_only),
        *((path, "deny", "deny") for path in sorted(hidden)),
    ]
    rules = [_BASE]
    for path, read, write in sorted(places, key=lambda place: len(place[0].parts)):
        where = _filters("subpath", [path])
        rules += [f"({read} file-read* {where})", f"({write} file-write* {where})"]
    # Or a path inside a hidden folder could not be resolved.
    rules.append("(allow file-read-metadata)")
    # A rule follows the name, so renaming a folder above a path would free it.
    above = {folder for path in (*hidden, *read_only, *shown) for folder in path.parents}
    if movable := [folder for folder in above if within(folder, writable)]:
        rules.append(f"(deny file-write-unlink {_filters('literal', movable)})")
    sockets = _filters("subpath", [root, Path(scratch), *policy.sockets])
    rules.append(f"(allow network-bind network-inbound network-outbound {sockets})")
    if policy.network:
        rules.append(_NETWORK)
    elif view.endpoint:  # the loopback is the host's, so no more of it can be opened
        rules.append(f'(allow network-outbound (remote ip "localhost:{view.endpoint.port}"))')
    return "\n".join(rules)


def _filters(kind: str, paths: Iterable[Path]) -> str:
    texts = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in sorted(paths))
    return " ".join(f'({kind} "{text}")' for text in texts)
