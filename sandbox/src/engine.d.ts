// The types of prelude.js: what the interpreter gives it, and what it keeps for each call.

/** The functions that are written in Rust. */
interface Native {
  fitsAFloat(digits: string): boolean;
  needsReviving(json: string): boolean;
  /** Remembers that the long numbers in this text are not of the script's own computing. */
  noteGiven(text: string): void;
  isGiven(float: number): boolean;
  /** The number without its binary noise, unless it was given. */
  settled(float: number): number;
  /** These two take the numbers' digits, each followed by a NUL. */
  sum(numbers: string): string;
  product(numbers: string): string;
  round(number: string, places: number): string;
  localTime(milliseconds: number, zone: string): string;
  /** Gives the id that `wake` is called with. */
  startTimer(milliseconds: number): number;
  log(line: string): void;
  text(base64: string): string;
  base64(text: string): string;
}

/** The promise of a call or a timer. */
interface Waiter {
  resolve(value?: unknown): void;
}

type CallForm = "result" | "all" | "raw";

type FileAction = "list" | "text" | "rows" | "save";

interface QueuedCall extends Waiter {
  /** For a function of `files`, the name of the file. */
  tool: string;
  form: CallForm | FileAction;
  json: string;
  /** JSON: pairs of an argument, and a key in it whose value is `undefined`. */
  undefinedKeys: string;
  error: Error;
  reject(error: Error): void;
}

// QuickJS has these, and TypeScript's library does not yet.
interface JSON {
  rawJSON(text: string): object;
  parse(
    text: string,
    reviver: (key: string, value: unknown, context: { source: string }) => unknown,
  ): unknown;
}
