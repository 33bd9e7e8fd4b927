import { X509Certificate } from "node:crypto";

const JKS_MAGIC = 0xfeedfeed;
const JKS_VERSION = 2;
const TRUSTED_ENTRY = 2;
const DATE_BYTES = 8;

/**
 * These certificates as a JKS file, since Java cannot take trusted ones from PEM. The file has no checksum, which Java
 * reads only when it is given a password.
 */
export function buildJavaKeyStore(certificates: string[]): Buffer {
  const entries = certificates.flatMap((pem, index) => {
    const { raw } = new X509Certificate(pem);
    return [
      encodeInteger(TRUSTED_ENTRY),
      encodeString(`${index}`),
      Buffer.alloc(DATE_BYTES),
      encodeString("X.509"),
      encodeInteger(raw.length),
      raw,
    ];
  });
  return Buffer.concat([
    encodeInteger(JKS_MAGIC),
    encodeInteger(JKS_VERSION),
    encodeInteger(certificates.length),
    ...entries,
  ]);
}

function encodeInteger(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function encodeString(text: string): Buffer {
  return Buffer.concat([Buffer.from([0, text.length]), Buffer.from(text)]);
}
