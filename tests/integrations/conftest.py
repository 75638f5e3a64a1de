import asyncio
import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from integrations.models.client import ModelClient
from integrations.models.types import Endpoint
from tests.fakes.model import FakeModel
from tests.fakes.wire import Server


@pytest.fixture
async def model():
    async with FakeModel() as fake:
        yield fake


@pytest.fixture
async def connect(model):
    """Makes clients of the fake; keywords replace fields of the endpoint."""
    clients = []

    def make(**fields):
        usual = {"base_url": model.url, "model": model.name, "api_key": model.key}
        clients.append(ModelClient(Endpoint(**usual | fields)))
        return clients[-1]

    yield make
    for client in clients:
        await client.close()


@pytest.fixture(params=["chat", "responses"])
def client(request, connect):
    return connect(api=request.param)


@pytest.fixture
async def start():
    listeners = []

    async def start(tls=None):
        server = Server()
        listeners.append(await asyncio.start_server(server.serve, "127.0.0.1", 0, ssl=tls))
        server.port = listeners[-1].sockets[0].getsockname()[1]
        server.url = f"http://shop.example:{server.port}/"
        return server

    yield start
    for listener in listeners:
        listener.close()
    await asyncio.sleep(0.01)


@pytest.fixture
def tls(tmp_path, monkeypatch):
    """A server's context, with a certificate for shop.example that clients trust."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=shop.example"), timedelta(days=1)
    names = [x509.DNSName("shop.example"), x509.IPAddress(ip_address("127.0.0.1"))]
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName(names), False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "shop.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(certificate.public_bytes(pem) + secret)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(path)
    return context
