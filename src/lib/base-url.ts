import * as z from "zod";

export const BaseUrl = z
  .string()
  .trim()
  .refine(
    (text) => /^https?:\/\//i.test(text) && URL.canParse(text),
    "expected an address that starts with http:// or https://",
  )
  .refine((text) => !/^[^/]*\/\/[^/]*@/.test(text), "expected an address with no user name or password in it");
