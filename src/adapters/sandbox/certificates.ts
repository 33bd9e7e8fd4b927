import { X509Certificate } from "node:crypto";
import { rootCertificates } from "node:tls";
import { readTextOrEmpty } from "./ecosystems/user-config";

/** The variables that name a file of trusted certificates. For most tools, that file replaces their own list. */
export const CA_BUNDLE_VARIABLES = [
  "SSL_CERT_FILE",
  "NODE_EXTRA_CA_CERTS",
  "REQUESTS_CA_BUNDLE",
  "CURL_CA_BUNDLE",
  "PIP_CERT",
  "GIT_SSL_CAINFO",
  "CARGO_HTTP_CAINFO",
];
const SYSTEM_CA_BUNDLES = [
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/ssl/cert.pem",
];
const JKS = { magic: 0xfeedfeed, version: 2, trustedEntryTag: 2, dateBytes: 8 };

/** Takes only the certificates from a PEM text, which may also hold a private key. */
export function extractCertificates(pem: string): string[] {
  return pem.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

export function readCertificates(path: string): string[] {
  return extractCertificates(readTextOrEmpty(path));
}

/** Lists the public authorities, the system's, the ones in the files that the user's variables name, and `extra`. */
export function listTrustedCertificates(extra: string[]): string[] {
  const files = new Set([...SYSTEM_CA_BUNDLES, ...CA_BUNDLE_VARIABLES.flatMap((name) => process.env[name] ?? [])]);
  return [...new Set([...rootCertificates, ...[...files].flatMap(readCertificates), ...extra])];
}

/**
 * Builds a JKS file, since Java cannot read trusted certificates from PEM. The file has no checksum, which Java reads
 * only when it is given a password.
 */
export function buildJavaKeyStore(certificates: string[]): Buffer {
  const entries = certificates.flatMap((pem, index) => {
    const { raw } = new X509Certificate(pem);
    const header = [encodeInteger(JKS.trustedEntryTag), encodeString(`${index}`), Buffer.alloc(JKS.dateBytes)];
    return [...header, encodeString("X.509"), encodeInteger(raw.length), raw];
  });
  return Buffer.concat([...[JKS.magic, JKS.version, certificates.length].map(encodeInteger), ...entries]);
}

function encodeInteger(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function encodeString(text: string): Buffer {
  return Buffer.concat([Buffer.from([0, text.length]), Buffer.from(text)]);
}
