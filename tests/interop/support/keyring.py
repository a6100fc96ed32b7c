"""A private D-Bus session, and gnome-keyring as its Secret Service."""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import programs
from support.processes import PATIENCE, running, wait_until

# It lists no services, so the bus never starts a keyring or a password dialog by itself.
BUS_SETTINGS = """
<busconfig>
  <listen>{address}</listen>
  <policy context="default">
    <allow own="*"/><allow send_destination="*"/><allow receive_sender="*"/>
  </policy>
</busconfig>
"""


@dataclass(frozen=True)
class Desktop:
    folder: Path

    @property
    def bus(self) -> str:
        return f"unix:path={self.folder}/bus"

    @property
    def env(self) -> dict[str, str]:
        folder = str(self.folder)
        return {"HOME": folder, "XDG_RUNTIME_DIR": folder, "DBUS_SESSION_BUS_ADDRESS": self.bus}

    @contextmanager
    def keyring(self) -> Iterator[None]:
        """Runs the keyring, unlocked. Its contents last from one run to the next."""
        command = "printf password | gnome-keyring-daemon --foreground --unlock --components=secrets"
        with running(["/bin/sh", "-c", command], env=self.env):
            wait_until(self._has_keyring, "the keyring to start")
            yield
        wait_until(lambda: not self._has_keyring(), "the keyring to stop")

    def lock(self) -> None:
        collection = "array:objpath:/org/freedesktop/secrets/collection/login"
        self._send("org.freedesktop.secrets", "org.freedesktop.Secret.Service.Lock", collection)

    def secrets(self, service: str) -> list[str]:
        lines = self._output("secret-tool", "search", "--all", "service", service).splitlines()
        return [line.removeprefix("secret = ") for line in lines if line.startswith("secret = ")]

    def _has_keyring(self) -> bool:
        return "org.freedesktop.secrets" in self._send(
            "org.freedesktop.DBus", "org.freedesktop.DBus.ListNames"
        )

    def _send(self, name: str, *message: str) -> str:
        path = "/" + name.replace(".", "/")
        return self._output("dbus-send", "--session", "--print-reply", f"--dest={name}", path, *message)

    def _output(self, *command: str) -> str:
        return subprocess.check_output(command, env=self.env, text=True, timeout=PATIENCE)


@contextmanager
def running_desktop() -> Iterator[Desktop]:
    programs.apt("dbus-bin", "dbus-daemon", "gnome-keyring", "libsecret-tools")
    # pytest's own folders are too long for a socket's address.
    with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        desktop = Desktop(Path(folder))
        settings = desktop.folder / "bus.conf"
        settings.write_text(BUS_SETTINGS.format(address=desktop.bus))
        with running(["dbus-daemon", "--nofork", f"--config-file={settings}"]):
            wait_until((desktop.folder / "bus").exists, "the bus to start")
            yield desktop
