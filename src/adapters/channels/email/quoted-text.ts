/** Only lines up to this length are matched, so that no mail can make a pattern slow. */
const MAX_MATCHED_LINE_CHARS = 250;
const DIVIDER =
  /^(-+ ?(Original Message|Forwarded message|Ursprüngliche Nachricht|原始邮件|(转发|回复)的?原?邮件信?息?|転送メッセージ|元のメッセージ) ?-+|Begin forwarded message:)$/i;
const FROM_LINE = /^\*?(From|Von|De|发件人|差出人) ?[:：]/;
const SENT_LINE = /^\*?(Sent|Date|Gesendet|Envoyé|发送时间|日期|送信日時) ?[:：]/;
/** The end of a line such as "On Monday, Ann wrote:". */
const ATTRIBUTION = /(wrote|写道|a écrit ?|escribió|書きました|のメール|@[\w.-]+>)[:：]$/;

/** Splits a mail's body into what its sender has written, and what they only quote or forward. */
export function splitQuotedText(body: string): { own: string; quoted: string } {
  const lines = body.split(/\r?\n/);
  const matchable = lines.map((line) => (line.length > MAX_MATCHED_LINE_CHARS ? line.charAt(0) : line.trim()));
  const own: string[] = [];
  const quoted: string[] = [];
  for (const [index, line] of lines.entries()) {
    const [previous = "", current = ""] = [matchable[index - 1], matchable[index]];
    const following = matchable.slice(index + 1, index + 4);
    const isAttribution = ATTRIBUTION.test(current) && !line.startsWith(">") && /\d|@/.test(previous + current);
    // A long attribution is wrapped, so it may have begun on the previous line.
    if (isAttribution && /^On .*\d/.test(previous) && !line.startsWith("On ")) quoted.push(own.pop() ?? "");
    const startsUnmarkedQuote = isAttribution && !following.find(Boolean)?.startsWith(">");
    const startsQuotedHeaders = FROM_LINE.test(current) && following.some((next) => SENT_LINE.test(next));
    if (startsUnmarkedQuote || startsQuotedHeaders || DIVIDER.test(current)) {
      quoted.push(lines.slice(index).join("\n"));
      break;
    }
    (isAttribution || line.startsWith(">") ? quoted : own).push(line);
  }
  const ownWithoutRules = own.filter((line) => !/^_{10,}$/.test(line));
  return { own: ownWithoutRules.join("\n").trim(), quoted: quoted.join("\n").trim() };
}
