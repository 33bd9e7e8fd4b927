import Ajv from "ajv";
import addFormats from "ajv-formats";
import { readText } from "../repository";

/** OpenAPI 3.0 says `nullable` where JSON Schema has a type for null. */
const description = JSON.parse(readText("test/support/services/github-openapi.json"), (_key, value) => {
  if (value?.nullable === undefined) return value;
  const { nullable, ...schema } = value;
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
});
const { paths, components } = description;
const validators = [false, true].map((coerceTypes) =>
  addFormats(new Ajv({ strict: false, coerceTypes, logger: false })),
);
const compiled = new Map();

function check(schema, value, what, fromText = false) {
  if (!compiled.has(schema)) compiled.set(schema, validators[Number(fromText)].compile({ ...schema, components }));
  const validate = compiled.get(schema);
  if (!validate(value))
    throw new Error(`${what} breaks GitHub's description: ${validators[0].errorsText(validate.errors)}`);
}

/** The operation that a request calls. Throws unless GitHub's description allows all of the request. */
export function operationFor({ method, query, body }, path) {
  for (const [template, { [method.toLowerCase()]: operation }] of Object.entries(paths)) {
    const match = new RegExp(`^${template.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`).exec(path);
    if (!match || !operation) continue;
    for (const [name, value] of Object.entries({ ...match.groups, ...query })) {
      const parameter = operation.parameters?.find((one) => one.name === name);
      if (!parameter) throw new Error(`${operation.operationId} has no parameter ${name}.`);
      check(parameter.schema, value, name, true);
    }
    const schema = operation.requestBody?.content["application/json"].schema;
    if (schema) check(schema, body, "The body");
    const unknown = schema && Object.keys(body).find((name) => !(name in schema.properties));
    if (unknown) throw new Error(`${operation.operationId} has no field ${unknown}.`);
    return { ...operation, values: { ...match.groups } };
  }
  throw new Error("GitHub's description has no such operation.");
}

/** Adds the required fields that a stand-in does not care about, and checks the whole against the description. */
export function described(operation, status, value) {
  const schema = operation.responses[status].content?.["application/json"].schema;
  if (!schema) return value;
  const whole = complete(schema, value);
  check(schema, whole, "The stand-in's answer");
  return whole;
}

function complete(schema, value) {
  if (schema.$ref) return complete(components.schemas[schema.$ref.split("/").at(-1)], value);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices?.[0].type === "null") return value === undefined || value === null ? null : complete(choices[1], value);
  if (choices) return complete(choices[0], value);
  if (schema.type === "array") return (value ?? []).map((item) => complete(schema.items, item));
  if (schema.type !== "object") {
    const formats = { uri: "http://127.0.0.1/", "date-time": "2020-01-01T00:00:00Z" };
    return value ?? schema.enum?.[0] ?? { string: formats[schema.format] ?? "", boolean: false }[schema.type] ?? 0;
  }
  const names = Object.keys(schema.properties ?? {}).filter(
    (name) => schema.required?.includes(name) || value?.[name] !== undefined,
  );
  return Object.fromEntries(names.map((name) => [name, complete(schema.properties[name], value?.[name])]));
}
