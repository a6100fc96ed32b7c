"""Private keys for logins that sign a JWT."""

from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

PrivateKey = rsa.RSAPrivateKey | ec.EllipticCurvePrivateKey


def new_key(algorithm: str = "RS256") -> PrivateKey:
    if algorithm == "ES256":
        return ec.generate_private_key(ec.SECP256R1())
    return rsa.generate_private_key(public_exponent=65537, key_size=2048)


def on_one_line(key: PrivateKey, form: PrivateFormat = PrivateFormat.PKCS8) -> str:
    """The key's PEM without its line breaks, as the manual pipes it to `login`."""
    return key.private_bytes(Encoding.PEM, form, NoEncryption()).decode().replace("\n", "")
