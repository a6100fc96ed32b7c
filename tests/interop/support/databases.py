"""Database servers, each with an empty `erp` and a user `clerk` who has every right."""

import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from support import programs, tls
from support.processes import free_port, running, unprivileged, unprivileged_folder, wait_until

LOGIN = {"username": "clerk", "password": "clerk-pass-1"}
# Far from UTC, so that a date which went through a conversion would show it.
ZONE, OFFSET = "Asia/Shanghai", "+08:00"


@dataclass(frozen=True)
class Database:
    kind: str
    port: int
    client: Sequence[str | Path]
    authority: Path

    @property
    def url(self) -> str:
        return f"{self.kind}://127.0.0.1:{self.port}/erp"

    def run(self, sql: str) -> str:
        """What the database's own client prints: a line for each row, with tabs between its values."""
        return subprocess.check_output(self.client, input=sql, text=True).rstrip("\n")


def _answers(client: Sequence[str | Path]) -> bool:
    return subprocess.run(client, input=b"select 1", capture_output=True, check=False).returncode == 0


def _certificates(folder: Path) -> tuple[tls.Identity, tls.Identity]:
    authority = tls.self_signed(folder / "authority")
    server = authority.issue("server", tls.SERVER)
    owner = folder.stat()
    subprocess.run(["chown", f"{owner.st_uid}:{owner.st_gid}", server.key], check=True)
    server.key.chmod(0o600)
    return authority, server


@contextmanager
def running_postgres() -> Iterator[Database]:
    programs.apt("postgresql")
    binaries, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    with unprivileged_folder() as folder:
        data, (authority, server) = folder / "data", _certificates(folder)
        create = [binaries / "initdb", "-D", data, "-U", "app", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(unprivileged(*create), cwd=folder, check=True)
        (data / "pg_hba.conf").write_text("host all app 127.0.0.1/32 trust\nhost all all all scram-sha-256\n")
        settings = [f"--ssl_cert_file={server.certificate}", f"--ssl_key_file={server.key}", "--ssl=on"]
        settings += ["--fsync=off", f"--timezone={ZONE}", "--datestyle=German"]
        serve = [binaries / "postgres", "-D", data, "-h", "127.0.0.1", "-p", str(port), "-k", "", *settings]
        psql = [binaries / "psql", "-XqAtF\t", "-vON_ERROR_STOP=1", "-h127.0.0.1", f"-p{port}", "-Uapp"]
        with running(unprivileged(*serve), port=port, cwd=folder):
            wait_until(lambda: _answers([*psql, "postgres"]), "PostgreSQL")
            setup = f"create database erp; create role clerk superuser login password '{LOGIN['password']}';"
            subprocess.run([*psql, "postgres"], input=setup, text=True, check=True)
            yield Database("postgres", port, [*psql, "erp"], authority.certificate)


@contextmanager
def running_mysql() -> Iterator[Database]:
    binaries = programs.conda("mysql-server=8.4.2", "mysql-client=8.4.2")
    create = [binaries / "mysqld", "--no-defaults", "--initialize-insecure"]
    serve = [binaries / "mysqld", "--no-defaults", "--mysqlx=OFF", "--skip-log-bin"]
    with _running_mysql_like("mysql", create, serve, binaries / "mysql") as database:
        yield database


@contextmanager
def running_mariadb() -> Iterator[Database]:
    # The whole `mariadb-server` would also start a service.
    programs.apt("mariadb-server-core", "mariadb-client-core")
    create = [
        "mariadb-install-db",
        "--no-defaults",
        "--auth-root-authentication-method=normal",
        "--skip-test-db",
    ]
    serve = ["/usr/sbin/mariadbd", "--no-defaults", "--character-set-server=utf8mb4"]
    with _running_mysql_like("mariadb", create, serve, "mariadb") as database:
        yield database


@contextmanager
def _running_mysql_like(
    kind: str, create: Sequence[str | Path], serve: Sequence[str | Path], program: str | Path
) -> Iterator[Database]:
    port = free_port()
    with unprivileged_folder() as folder:
        data, socket = f"--datadir={folder}/data", f"--socket={folder}/socket"
        authority, server = _certificates(folder)
        subprocess.run(unprivileged(*create, data), cwd=folder, check=True)
        settings = [
            data,
            socket,
            "--bind-address=127.0.0.1",
            f"--port={port}",
            f"--default-time-zone={OFFSET}",
        ]
        settings += [f"--ssl-cert={server.certificate}", f"--ssl-key={server.key}", "--local-infile=1"]
        settings += ["--innodb-flush-log-at-trx-commit=0"]
        client = [program, "--no-defaults", socket, "-uroot", "-NB", "--default-character-set=utf8mb4"]
        with running(unprivileged(*serve, *settings), port=port, cwd=folder):
            wait_until(lambda: _answers(client), kind)
            setup = f"""create database erp; create user clerk identified by '{LOGIN["password"]}';
                grant all on *.* to clerk;"""
            subprocess.run(client, input=setup, text=True, check=True)
            yield Database(kind, port, [*client, "--local-infile=1", "erp"], authority.certificate)


SERVERS = {"postgres": running_postgres, "mysql": running_mysql, "mariadb": running_mariadb}
