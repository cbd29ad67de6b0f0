"""Certificate verification against a real broker that accepts only TLS."""

import shutil
import socket
import subprocess

import pytest
from kombu.exceptions import OperationalError

from edgewise.config.settings import Settings
from edgewise.errors import Unavailable
from edgewise.storage.task_queue import TaskQueue, create_celery_app
from support.product import wait_until

BROKER_EXECUTABLE = shutil.which("valkey-server") or shutil.which("redis-server")
pytestmark = pytest.mark.skipif(
    not (BROKER_EXECUTABLE and shutil.which("openssl")), reason="Requires a TLS broker and openssl."
)


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def broker(tmp_path_factory):
    """The port, and the self-signed certificate, which is valid for 127.0.0.1 but not for localhost."""
    directory = tmp_path_factory.mktemp("tls")
    openssl_command = (
        "openssl req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=broker"
    )
    subprocess.run(
        [*openssl_command.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=directory, check=True
    )
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    tls_options = "--tls-cert-file certificate.pem --tls-key-file key.pem"
    with subprocess.Popen(
        [BROKER_EXECUTABLE, *options.split(), *tls_options.split()], cwd=directory
    ) as server:
        try:
            wait_until(lambda: is_listening(port))
            yield port, directory / "certificate.pem"
        finally:
            server.kill()


def assert_rejected(url, reason):
    settings = Settings(broker_url=url)
    with pytest.raises(Unavailable, match=reason):
        TaskQueue(settings).ping()
    # Workers consume through this connection.
    with (
        create_celery_app(settings).connection_for_read() as connection,
        pytest.raises(OperationalError, match=reason),
    ):
        connection.ensure_connection(max_retries=0)


def test_untrusted_certificate_is_rejected(broker):
    assert_rejected(f"rediss://127.0.0.1:{broker[0]}/0", "self.signed certificate")


@pytest.mark.parametrize("trusted_by", ["url", "environment"])
def test_trusted_certificate_must_match_the_host_name(broker, monkeypatch, trusted_by):
    port, certificate = broker
    query = f"?ssl_ca_certs={certificate}" if trusted_by == "url" else ""
    if trusted_by == "environment":
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert TaskQueue(Settings(broker_url=f"rediss://127.0.0.1:{port}/0{query}")).is_idle()
    assert_rejected(f"rediss://localhost:{port}/0{query}", "Hostname mismatch")
