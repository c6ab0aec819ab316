"""A federation's own certificate authority, and the server certificate that it signs."""

import ipaddress
import secrets
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from licchavi.atomic import write_atomically
from licchavi.errors import InputError
from licchavi_server.deployment.folder import Federation

LIFETIME = timedelta(days=20 * 365)


def create_authority(federation: Federation) -> None:
    """Write the authority's certificate and key."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = _name(f"Covariant Licchavi federation {secrets.token_hex(8)}")
    signs_certificates = x509.KeyUsage(
        digital_signature=False,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        key_cert_sign=True,
        crl_sign=True,
        encipher_only=False,
        decipher_only=False,
    )
    certificate = (
        _draft(name, name, key)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(signs_certificates, critical=True)
        .sign(key, hashes.SHA256())
    )
    write_atomically(federation.authority_key, _pem(key), private=True)
    write_atomically(federation.authority, certificate.public_bytes(serialization.Encoding.PEM))


def issue_identity(federation: Federation, host: str) -> None:
    """Write a new server key, with a certificate for `host` and for loopback."""
    authority = x509.load_pem_x509_certificate(federation.authority.read_bytes())
    signer = serialization.load_pem_private_key(federation.authority_key.read_bytes(), None)
    if not isinstance(signer, ec.EllipticCurvePrivateKey):
        raise InputError(f"{federation.authority_key} is not an elliptic-curve key.")
    key = ec.generate_private_key(ec.SECP256R1())
    hosts = [_alternative_name(name) for name in dict.fromkeys([host, "localhost", "127.0.0.1"])]
    certificate = (
        _draft(_name("Covariant Licchavi server"), authority.subject, key)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.SubjectAlternativeName(hosts), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False
        )
        .sign(signer, hashes.SHA256())
    )
    identity = certificate.public_bytes(serialization.Encoding.PEM) + _pem(key)
    write_atomically(federation.identity, identity, private=True)


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    return x509.CertificateBuilder(
        issuer_name=issuer,
        subject_name=subject,
        public_key=key.public_key(),
        serial_number=x509.random_serial_number(),
        not_valid_before=now - timedelta(days=1),
        not_valid_after=now + LIFETIME,
    ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
