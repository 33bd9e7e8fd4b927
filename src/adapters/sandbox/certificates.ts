import { rootCertificates } from "node:tls";
import { readTextOrEmpty } from "./ecosystems/user-config";

/** The variables by which tools are told whom to trust. Most replace a tool's own list. */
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

/** Only certificates are taken, since such a file may also hold a private key. */
export function extractCertificates(text: string): string[] {
  return text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
}

/** The public authorities, the system's, those that the person's variables name, and `more`. */
export function listTrustedCertificates(more: string[]): string[] {
  const files = new Set([...SYSTEM_CA_BUNDLES, ...CA_BUNDLE_VARIABLES.flatMap((name) => process.env[name] ?? [])]);
  return [...new Set([...rootCertificates, ...[...files].map(readTextOrEmpty).flatMap(extractCertificates), ...more])];
}
