/** Translates an English `message`, and fills its placeholders `{0}`, `{1}` and so on. */
export type Translate = (message: string, ...values: (string | number)[]) => string;

/** The command line has no translations. */
export const formatInEnglish: Translate = (message, ...values) =>
  message.replace(/\{(\d)\}/g, (_placeholder, index: string) => String(values[Number(index)]));
