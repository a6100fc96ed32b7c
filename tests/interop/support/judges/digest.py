"""Digest, as Apache and lighttpd verify it. Each is a proxy before a server that accepts everything."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from support import programs
from support.judges.server import ACCEPTED, Court, sitting
from support.processes import free_port, running, unprivileged, unprivileged_folder

SECRETS = {"username": "alice", "password": "wonder länd"}
REALM = "Orders"
APACHE_MODULES = "mpm_event authn_core authn_file authz_core authz_user auth_digest proxy proxy_http"


@dataclass(frozen=True)
class Guard:
    url: str
    behind: Court
    log: Path

    def wrong_passwords(self) -> int:
        return self.log.read_text().count("password mismatch") + self.log.read_text().count("auth failed")

    def stale_nonces(self) -> int:
        """Only Apache reports these."""
        return self.log.read_text().count("nonce expired")


@contextmanager
def running_apache(nonce_seconds: int = 300) -> Iterator[Guard]:
    """It offers MD5."""
    programs.apt("apache2-bin")
    port = free_port()
    with unprivileged_folder() as state, sitting(lambda _: ACCEPTED) as behind:
        modules = "\n".join(
            f"LoadModule {name}_module /usr/lib/apache2/modules/mod_{name}.so"
            for name in APACHE_MODULES.split()
        )
        (state / "httpd.conf").write_text(f"""
            {modules}
            ServerName 127.0.0.1
            Listen 127.0.0.1:{port}
            DefaultRuntimeDir {state}
            PidFile pid
            ErrorLog errors
            LogLevel auth_digest:info
            <Location />
                AuthType Digest
                AuthName {REALM}
                AuthUserFile {_write_accounts(state, "md5")}
                AuthDigestNonceLifetime {nonce_seconds}
                Require valid-user
                ProxyPass {behind.url}/
            </Location>
        """)
        with running(
            unprivileged("/usr/sbin/apache2", "-d", state, "-f", "httpd.conf", "-DFOREGROUND"), port=port
        ):
            yield Guard(f"http://127.0.0.1:{port}", behind, state / "errors")


@contextmanager
def running_lighttpd() -> Iterator[Guard]:
    """It offers SHA-256."""
    programs.apt("lighttpd")
    port = free_port()
    with unprivileged_folder() as state, sitting(lambda _: ACCEPTED) as behind:
        (state / "lighttpd.conf").write_text(f"""
            server.modules = ("mod_auth", "mod_authn_file", "mod_proxy")
            server.bind = "127.0.0.1"
            server.port = {port}
            server.document-root = "{state}"
            server.errorlog = "{state}/errors"
            auth.backend = "htdigest"
            auth.backend.htdigest.userfile = "{_write_accounts(state, "sha256")}"
            auth.require = ("/" => (
                "method" => "digest", "algorithm" => "SHA-256", "realm" => "{REALM}", "require" => "valid-user"
            ))
            proxy.server = ("" => (("host" => "127.0.0.1", "port" => {urlsplit(behind.url).port})))
        """)
        with running(unprivileged("/usr/sbin/lighttpd", "-D", "-f", state / "lighttpd.conf"), port=port):
            yield Guard(f"http://127.0.0.1:{port}", behind, state / "errors")


def _write_accounts(state: Path, algorithm: str) -> Path:
    account = f"{SECRETS['username']}:{REALM}"
    digest = hashlib.new(algorithm, f"{account}:{SECRETS['password']}".encode()).hexdigest()
    (state / "accounts").write_text(f"{account}:{digest}\n")
    return state / "accounts"
