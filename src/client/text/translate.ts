export type Translate = (message: string, ...values: (string | number)[]) => string;

/** For the command line, which speaks English. */
export const formatInEnglish: Translate = (message, ...values) =>
  message.replace(/\{(\d)\}/g, (_placeholder, index: string) => String(values[Number(index)]));
