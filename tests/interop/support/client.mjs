// The TypeScript SDK's client, driven by lines of `[method, params]`. Usage: ANSWER COMMAND [ARG...]

import { createInterface } from "node:readline";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [answer, command, ...args] = process.argv.slice(2);
const questions = [];

const client = new Client({ name: "interop", version: "1" });
if (answer) {
  client.registerCapabilities({ elicitation: {} });
  client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
    questions.push(params.message);
    return { action: answer };
  });
}
await client.connect(new StdioClientTransport({ command, args }));

for await (const line of createInterface({ input: process.stdin })) {
  const [method, params] = JSON.parse(line);
  const result = await client[method](params);
  console.log(JSON.stringify({ result, questions: questions.splice(0) }));
}
await client.close();
