/** Only lines up to this length are matched, so that no mail can make a pattern slow. */
const MAX_MATCHED_LINE_CHARS = 250;
const DIVIDER =
  /^(-+ ?(Original Message|Forwarded message|Ursprüngliche Nachricht|原始邮件|(转发|回复)的?原?邮件信?息?|転送メッセージ|元のメッセージ) ?-+|Begin forwarded message:)$/i;
const FROM_LINE = /^\*?(From|Von|De|发件人|差出人) ?[:：]/;
const SENT_LINE = /^\*?(Sent|Date|Gesendet|Envoyé|发送时间|日期|送信日時) ?[:：]/;
const ATTRIBUTION = /(wrote|写道|a écrit ?|escribió|書きました|のメール|@[\w.-]+>)[:：]$/;

/** What the sender of a mail has written, and what they only quote or forward. */
export function splitQuotedText(body: string): { own: string; quoted: string } {
  const lines = body.split(/\r?\n/);
  const short = (index: number): string => {
    const line = lines[index] ?? "";
    return line.length > MAX_MATCHED_LINE_CHARS ? line.charAt(0) : line.trim();
  };
  const own: string[] = [];
  const quoted: string[] = [];
  for (const [index, line] of lines.entries()) {
    const next = [1, 2, 3].map((step) => short(index + step));
    const introduces =
      ATTRIBUTION.test(short(index)) && !line.startsWith(">") && /\d|@/.test(short(index - 1) + short(index));
    // A long introduction is wrapped.
    if (introduces && /^On .*\d/.test(short(index - 1)) && !line.startsWith("On ")) quoted.push(own.pop() ?? "");
    const unmarked = introduces && !next.find(Boolean)?.startsWith(">");
    if (
      unmarked ||
      DIVIDER.test(short(index)) ||
      (FROM_LINE.test(short(index)) && next.some((one) => SENT_LINE.test(one)))
    ) {
      quoted.push(lines.slice(index).join("\n"));
      break;
    }
    (introduces || line.startsWith(">") ? quoted : own).push(line);
  }
  return {
    own: own
      .filter((line) => !/^_{10,}$/.test(line))
      .join("\n")
      .trim(),
    quoted: quoted.join("\n").trim(),
  };
}
