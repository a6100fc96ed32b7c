"""A private certificate authority, and an nginx that admits only its client certificates."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import programs
from support.processes import free_port, running

EC_KEY = "ecparam -genkey -name prime256v1"
SERVER = ["subjectAltName=IP:127.0.0.1", "extendedKeyUsage=serverAuth", "basicConstraints=CA:FALSE"]
CLIENT = ["extendedKeyUsage=clientAuth", "basicConstraints=CA:FALSE"]


@dataclass(frozen=True)
class Identity:
    certificate: Path
    key: Path

    def issue(self, name: str, extensions: list[str], key_command: str = EC_KEY) -> "Identity":
        options = [f"-CA {self.certificate} -CAkey {self.key}", *(f"-addext {text}" for text in extensions)]
        return _identity(self.key.with_name(name), key_command, " ".join(options))

    def issue_version_1(self, name: str) -> "Identity":
        """What the most widespread recipe gives: a certificate with no extensions."""
        made = self.issue(name, [])
        request = made.key.with_suffix(".csr")
        _openssl(f"req -new -subj /CN={name} -key {made.key} -out {request}")
        _openssl(f"x509 -req -in {request} -CA {self.certificate} -CAkey {self.key} -out {made.certificate}")
        return made


def self_signed(stem: Path, options: str = "") -> Identity:
    """OpenSSL marks it as a CA, whether or not it is used as one."""
    return _identity(stem, EC_KEY, options)


def expired_copy(identity: Identity) -> Identity:
    """A self-signed certificate signed again, to have ended yesterday."""
    copy = identity.certificate.with_stem("expired")
    _openssl(f"x509 -in {identity.certificate} -key {identity.key} -days -1 -out {copy}")
    return Identity(copy, identity.key)


def _identity(stem: Path, key_command: str, options: str) -> Identity:
    made = Identity(stem.with_suffix(".pem"), stem.with_suffix(".key"))
    made.key.write_text(_openssl(key_command))
    made.certificate.write_text(
        _openssl(f"req -x509 -days 2 -subj /CN={stem.name} -key {made.key} {options}")
    )
    return made


def _openssl(arguments: str) -> str:
    programs.apt("openssl")
    return subprocess.check_output(["openssl", *arguments.split()], text=True)


@contextmanager
def running_gateway(server: Identity, authority: Identity, routes: Mapping[str, str]) -> Iterator[str]:
    """The URL of a gateway that passes each path prefix of `routes` to its server."""
    programs.apt("nginx-light")
    folder, port = server.key.parent, free_port()
    spools = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off;
        master_process off;
        pid nginx.pid;
        events {{}}
        http {{
            access_log off;
            {" ".join(f"{spool}_temp_path spool;" for spool in spools)}
            server {{
                listen 127.0.0.1:{port} ssl;
                ssl_certificate {server.certificate};
                ssl_certificate_key {server.key};
                ssl_client_certificate {authority.certificate};
                ssl_verify_client on;
                {" ".join(f"location {prefix} {{ proxy_pass {url}; }}" for prefix, url in routes.items())}
            }}
        }}
    """)
    with running(["/usr/sbin/nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port=port):
        yield f"https://127.0.0.1:{port}"
